-- Compiling kernels for the CPU, and keeping them on disk.
local files = require "spec.support.files"
local process = require "spec.support.process"

local SCRIPT = [[
  local mc = require "mooncube"
  local function scaler(factor)
    return mc.kernel(function(x) local i = mc.tid() x[i] = factor * i end)
  end
  local x = mc.zeros({ 4 })
  for _, factor in ipairs({ FIRST or 2, 0.5 }) do
    scaler(factor):launch({ 4 }, x)
    io.write(x[4], " ")
  end
  io.write(mc.stats().compilations)
]]

local function run(env, prefix) return process.lua((prefix or "") .. SCRIPT, { env = env }).output end

describe("compiled kernels #nosanitize", function()
  it("are compiled once, and take their numbers afresh from a warm cache", function()
    local env = { MOONCUBE_CACHE = files.temp_dir() }
    assert.equal("8 2 1", run(env))
    assert.equal("8 2 0", run(env))
    assert.equal("-12 2 0", run(env, "FIRST = -3"))
  end)

  it("have the same source in every process", function()
    local env = { MOONCUBE_CACHE = files.temp_dir() }
    local source = [[
      local mc = require "mooncube"
      local settings = { north = 1, south = 2, east = 3, west = 4, up = 5, down = 6 }
      local x = mc.zeros({ 4 })
      mc.kernel(function()
        local i, state = mc.tid(), { a = 0, b = 1, c = 2, d = 3 }
        for _, value in pairs(settings) do state.a = state.a + value end
        for n = 1, i do state.a, state.b, state.c, state.d = state.b + n, state.c, state.d, state.a end
        x[i] = state.a + state.d
      end):launch({ 4 })
      io.write(x[1], " ", mc.stats().compilations)
    ]]
    for compilations in ("1000"):gmatch(".") do
      assert.equal("23 " .. compilations, process.lua(source, { env = env }).output)
    end
  end)

  it("survive processes that compile at once", function()
    local cache, script = files.temp_dir(), files.temp_dir() .. "/script.lua"
    files.write(script, SCRIPT .. "io.write('\\n')")
    local line = ("%s %s & "):format(process.luajit, process.quote(script)):rep(4) .. "wait"
    local output = process.check(line, { env = { MOONCUBE_CACHE = cache } })
    assert.equal("....", (output:gsub("8 2 [01]\n", ".")))
    assert.equal(1, #files.list(cache))
    assert.equal("8 2 0", run({ MOONCUBE_CACHE = cache }))
  end)

  it("are compiled again when their entry is corrupt", function()
    local env = { MOONCUBE_CACHE = files.temp_dir() }
    run(env)
    local entry = env.MOONCUBE_CACHE .. "/" .. files.list(env.MOONCUBE_CACHE)[1]
    local good = files.read(entry)
    for _, spoilt in ipairs({ good:sub(1, -5000) .. ("\1"):rep(4999), good:sub(1, 100), "" }) do
      files.write(entry, spoilt)
      assert.equal("8 2 1", run(env))
    end
    assert.equal("8 2 0", run(env))
  end)

  it("need no home that can be written, and no PATH", function()
    for _, home in ipairs({ false, "/proc", "/dev/null" }) do
      assert.equal("8 2 1", run({ MOONCUBE_CACHE = false, XDG_CACHE_HOME = false, HOME = home }))
    end
    local unset = 'local ffi = require "ffi" ffi.cdef "int clearenv(void);" ffi.C.clearenv()'
    assert.equal("8 2 1", run({}, unset))
  end)

  it("leave nothing behind in a temporary folder with an awkward name", function()
    local folder = files.temp_dir() .. "/a 'b\" $(c) *;"
    process.check({ "mkdir", folder })
    assert.equal("8 2 1", run({ MOONCUBE_CACHE = files.temp_dir(), TMPDIR = folder }))
    assert.same({}, files.list(folder))
  end)

  it("say so when there is no C compiler, or when it fails", function()
    local cache = files.temp_dir()
    assert.matches('need a C compiler, and "no-such-cc" cannot be run; install gcc',
      run({ MOONCUBE_CACHE = cache, CC = "no-such-cc" }), 1, true)
    assert.matches("the C compiler failed: .*no%-such%-flag", run({ MOONCUBE_CACHE = cache, CC = "cc --no-such-flag" }))
    assert.same({}, files.list(cache))
  end)

  it("are compiled in a host that reaps every child", function()
    local ignore = 'local ffi = require "ffi" ffi.cdef "void *signal(int, intptr_t);" ffi.C.signal(17, 1)'
    assert.equal("8 2 1", run({ MOONCUBE_CACHE = files.temp_dir() }, ignore))
  end)
end)
