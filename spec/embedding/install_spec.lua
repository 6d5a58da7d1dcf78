-- Each way of installing gives a tree that works with the checkout and the build gone.
local files = require "spec.support.files"
local process = require "spec.support.process"

local function has(program) return process.run("command -v " .. program).status == 0 end

-- One sample inside gives an octahedron: six vertices and eight triangles.
local SAVE_FIELD = [[
  local mc = require "mooncube"
  local field = mc.zeros({ 3, 3, 3 })
  field:set(2, 2, 2, 1)
  mc.save(field, "field.npy")
  local mesh = mc.marching_cubes(field, 0.5)
  print(#mesh.vertices, #mesh.faces)
]]
local STL_BYTES = 84 + 8 * 50

local function assert_meshes(command, folder, env)
  process.check({ command, "mesh", "field.npy", "--level", "0.5", "-o", "field.stl" }, { cwd = folder, env = env })
  assert.equal(STL_BYTES, #files.read(folder .. "/field.stl"))
end

describe("the launcher in a checkout", function()
  local launcher = files.root .. "/bin/mooncube"

  it("works through a link, from another folder, with no Lua paths set", function()
    local folder = files.temp_dir()
    process.check({ process.luajit, "-e", SAVE_FIELD }, { cwd = folder })
    process.check({ "ln", "-s", launcher, folder .. "/a link" })
    assert_meshes("./a link", folder, { LUA_PATH = false, LUA_CPATH = false })
  end)

  it("says when the library is not built", function()
    local result = process.run({ launcher }, { env = { MOONCUBE_BUILD = files.temp_dir() } })
    assert.equal(1, result.status)
    assert.matches("no library in .* run make", result.stderr)
  end)

  it("says when LuaJIT is missing", function()
    local result = process.run({ launcher }, { env = { LUAJIT = files.temp_dir() .. "/luajit" } })
    assert.equal(1, result.status)
    assert.matches("install LuaJIT", result.stderr)
  end)
end)

describe("installing with LuaRocks #install #slow", function()
  if not (has("luarocks") and has("cmake") and process.run("git ls-files --error-unmatch Makefile").status == 0) then
    pending("needs luarocks, cmake and a git checkout")
    return
  end

  local work, source, tree

  -- The user's environment. With ccache and paths relative to `work`, it reuses the objects of tools/build.
  local function environment(extra)
    local env = { LUA_PATH = false, LUA_CPATH = false, MOONCUBE_BUILD = false, TMPDIR = work }
    env.CCACHE_BASEDIR, env.CMAKE_C_COMPILER_LAUNCHER = work, has("ccache") and "ccache"
    env.CCACHE_DEPEND = "1"
    env.CCACHE_IGNOREOPTIONS, env.CMAKE_CXX_COMPILER_LAUNCHER = "-Werror", env.CMAKE_C_COMPILER_LAUNCHER
    -- Under a git hook these would turn the commands below on the real repository.
    env.GIT_DIR, env.GIT_INDEX_FILE, env.GIT_WORK_TREE = false, false, false
    for name, value in pairs(extra or {}) do env[name] = value end
    return env
  end

  local function run(command, folder, extra)
    return process.check(command, { cwd = folder, env = environment(extra), timeout = 600 })
  end

  local function luarocks(action, file, folder, extra)
    -- LuaRocks would say gcc, which ccache takes for another compiler than CMake's cc.
    run({ "luarocks", "--lua-version", "5.1", "--tree", tree, "CC=cc", action, file }, folder, extra)
  end

  local function run_lua(script, folder)
    local paths = ('eval "$(luarocks --lua-version 5.1 --tree %s path)"'):format(process.quote(tree))
    return run(paths .. " && luajit -e " .. process.quote(script), folder)
  end

  local function assert_tree_works()
    files.remove(source)
    local folder = files.temp_dir()
    assert.equal("6\t8\n", run_lua(SAVE_FIELD, folder))
    assert.equal(tree .. "/lib/lua/5.1/libmooncube.so",
      run_lua('io.write(package.searchpath("libmooncube", package.cpath))', folder))
    assert_meshes(tree .. "/bin/mooncube", folder, environment())
    run({ tree .. "/bin/mooncube", "view", "field.npy", "--level", "0.5", "--html", "field.html" }, folder)
    assert.matches('<script type="module" src="data:', files.read(folder .. "/field.html"))
  end

  -- A repository of the files as they are now, committed or not.
  before_each(function()
    work = files.temp_dir()
    source, tree = work .. "/mooncube", work .. "/tree"
    run({ "mkdir", source })
    run("git ls-files -z --cached --others --exclude-standard | tar -c --null --ignore-failed-read -T - | tar -x -C "
      .. process.quote(source), files.root)
    run("git init -q && git add -A && git -c user.name=spec -c user.email=spec@localhost -c commit.gpgsign=false"
      .. " commit -q -m snapshot", source)
  end)

  it("works by luarocks make, and luarocks remove leaves no file of ours #thorough", function()
    luarocks("make", nil, source)
    assert_tree_works()
    luarocks("remove", "mooncube", work)
    assert.equal("", run({ "find", tree, "-type", "f", "-path", tree .. "/*mooncube*" }))
  end)

  it("works from a packed rock", function()
    run({ "tools/rock", work }, source)
    files.remove(source)
    luarocks("install", (files.list("rockspec")[1]:gsub("rockspec$", "src.rock")), work)
    assert_tree_works()
  end)

  it("works from a rockspec with a local git URL, here without the CUDA module #thorough", function()
    run({ "tools/rock", work }, source)
    luarocks("install", "mooncube-scm-1.rockspec", work, { MOONCUBE_CUDA = "OFF" })
    assert_tree_works()
    run({ "test", "-x", tree .. "/lib/lua/5.1/mooncube-dicom" }, work)
    assert.equal(files.exists(files.build .. "/mooncube-hdf5"), files.exists(tree .. "/lib/lua/5.1/mooncube-hdf5"))
    assert.is_false(files.exists(tree .. "/lib/lua/5.1/libmooncube_cuda.so"))
    local refusal = 'print(select(2, pcall(require("mooncube").zeros, { 1 }, { device = "cuda" })))'
    assert.matches("CUDA", run_lua(refusal, work))
  end)
end)
