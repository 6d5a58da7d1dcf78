-- C programs build and run against an installed tree, which has been moved since.
local dicom = require "spec.support.formats.dicom"
local files = require "spec.support.files"
local mc = require "mooncube"
local process = require "spec.support.process"

local STRICT = "-Wall -Wextra -Wpedantic -Werror"

describe("an installed library #nosanitize", function()
  if process.run("command -v cmake && pkg-config --exists luajit").status ~= 0 then
    pending("needs cmake, pkg-config and LuaJIT's headers")
    return
  end

  local work, prefix, libdir, env

  local function run(command) return process.run(command, { cwd = work, env = env }) end
  local function check(command) return process.check(command, { cwd = work, env = env }) end

  local function compile(compiler, source, program)
    check(("%s %s %s $(pkg-config --cflags --libs mooncube) -Wl,-rpath,%s -o %s"):format(compiler, STRICT,
      process.quote(source), libdir, program))
  end

  lazy_setup(function()
    work = files.temp_dir()
    prefix = work .. "/moved"
    process.check({ "cmake", "--install", files.build, "--prefix", work .. "/first" })
    assert(os.rename(work .. "/first", prefix))
    libdir = process.check({ "find", prefix, "-name", "mooncube.pc" }):match("(.*)/pkgconfig/")
    env = { PKG_CONFIG_PATH = libdir .. "/pkgconfig", LUA_PATH = false, LUA_CPATH = false, MOONCUBE_BUILD = false }
  end)

  describe("through pkg-config", function()
    lazy_setup(function() compile("cc -std=c11", files.root .. "/examples/c/torus.c", "torus") end)

    it("meshes a torus with no Lua", function()
      local triangles, volume = check("./torus torus.stl"):match("(%d+) triangles enclose (%S+)")
      assert.near(2 * math.pi ^ 2 * 0.4 ^ 2, tonumber(volume), 0.005)
      assert.equal(84 + 50 * triangles, #files.read(work .. "/torus.stl"))

      local refused = run("./torus torus.txt")
      assert.equal(1, refused.status)
      assert.matches("^torus: .*%.stl", refused.stderr)
    end)

    it("is linked by its SONAME", function()
      assert.matches("NEEDED%s+libmooncube%.so%.1\n", check("objdump --private-headers torus"))
    end)

    it("has a version and Lua's paths", function()
      assert.equal(mc.version .. "\n", check("pkg-config --modversion mooncube"))
      assert.equal("6\n", check([[LUA_PATH=$(pkg-config --variable lua_path mooncube) \
        LUA_CPATH=$(pkg-config --variable lua_cpath mooncube) luajit -e 'print(require("mooncube").ones(6).size)']]))
    end)
  end)

  describe("through find_package", function()
    lazy_setup(function()
      check({ "cmake", "-S", files.root .. "/examples/c", "-B", "examples", "-DCMAKE_PREFIX_PATH=" .. prefix,
        "-DCMAKE_C_FLAGS=" .. STRICT })
      check("cmake --build examples --target embed")
    end)

    local function embed(source) return run({ "examples/embed", files.write(work .. "/script.lua", source) }) end

    it("lends a buffer to a script, sees its writes, and keeps its mesh after lua_close", function()
      local output = check({ "examples/embed", files.root .. "/examples/c/embed.lua" })
      assert.near(4 / 3 * math.pi * 20 ^ 3, tonumber(output:match("enclose (%S+)")), 100)
      assert.matches("first sample is now -2\n", output, 1, true)
    end)

    it("gives the host and its script one copy of the library", function()
      local result = embed([[
        require "mooncube"
        local copies = 0
        for line in io.lines("/proc/self/maps") do
          if line:find(" r%-xp .*/libmooncube%.so") then copies = copies + 1 end
        end
        error("copies: " .. copies, 0)
      ]])
      assert.equal("embed: copies: 1\n", result.stderr)
    end)

    it("reports a script that returns something else", function()
      assert.matches("must return two arrays", embed("return 1, require('ffi').new('int[2]')").stderr)
      assert.matches("has been freed", embed("local a = require('mooncube').ones(3) a:free() return a, a").stderr)
    end)
  end)

  it("serves C++, and refuses a program built for a later release", function()
    compile("c++ -std=c++11", files.write(work .. "/versions.cpp", [[
      #include <mooncube.h>
      #include <cstdio>
      int main() {
          std::printf("%s %s %d ", MC_VERSION, mc_version(), MC_VERSION_NUMBER);
          std::printf("%d %d ", mc_check_version(1000), mc_check_version(MC_VERSION_NUMBER));
          if (mc_check_version(MC_VERSION_NUMBER + 1) == MC_ERR_UNSUPPORTED) std::puts(mc_last_error());
      }
    ]]), "versions")
    local major, minor, patch = mc.version:match("(%d+)%.(%d+)%.(%d+)")
    assert.equal(("%s %s %d 0 0 the program needs mooncube %d.%d.%d or later, but the library is %s\n"):format(
      mc.version, mc.version, major * 1e6 + minor * 1e3 + patch, major, minor, patch + 1, mc.version),
      check("./versions"))
  end)

  it("installs no private header", function()
    assert.same({ "mooncube", "mooncube.h" }, files.list(prefix .. "/include"))
    assert.equal(1, run({ "grep", "-rE", "mc_kernel|mc_set_tag|mc_declarations", prefix .. "/include" }).status)
  end)

  it("finds each optional module that was built", function()
    compile("cc -std=c11", files.root .. "/spec/native/optional_modules.c", "modules")
    files.write(work .. "/slice.dcm", dicom.bytes({ position = { 0, 0, 0 }, pixels = { 1, 2, 3, 4, 5, 6 } }))
    local output = check({ "env", "LD_LIBRARY_PATH=" .. files.build .. "/idle_driver", "./modules", "slice.dcm" })
    for module, line in pairs({ blas = "determinant 42\n", dicom = "DICOM of 3 by 2\n", cuda = "a GPU\n" }) do
      local file = module == "dicom" and "mooncube-dicom" or ("libmooncube_%s.so"):format(module)
      local built = files.exists(files.build .. "/" .. file)
      assert.equal(built, output:find(line, 1, true) ~= nil, output)
    end
  end)

  it("has a command that works", function()
    local report = run({ prefix .. "/bin/mooncube", "doctor" }).stdout
    assert.matches(prefix .. "/lib/lua/5.1/libmooncube.so", report, 1, true)
  end)
end)
