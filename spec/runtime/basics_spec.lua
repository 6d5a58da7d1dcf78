local devices = require "spec.support.devices"
local files = require "spec.support.files"
local mc = require "mooncube"
local process = require "spec.support.process"

-- What a script prints in a fresh process that has `mc` and `ffi`.
local function output_of(source, env)
  local script = 'local mc, ffi = require "mooncube", require "ffi"\n' .. source
  return process.check({ process.luajit, "-e", script }, { env = env, timeout = 60 })
end

local COUNT_THREADS = [[
  local function count_threads()
    for line in io.lines("/proc/self/status") do
      if line:find("^Threads:") then return tonumber(line:match("%d+")) end
    end
  end
]]

local COUNT_FACES = [[
  local function count_faces()
    local data = mc.zeros({ 200, 200, 200 }, { dtype = "float32" })
    data:slice({ 11, 190 }, { 11, 190 }, { 11, 190 }):assign(1)
    return #mc.marching_cubes(data, 0.5).faces
  end
  local FACES = 2 * 6 * 180 ^ 2 - 4
]]

describe("the module", function()
  it("has a version and a clock that counts wall seconds", function()
    assert.matches("^%d+%.%d+%.%d+", mc.version)
    local start = mc.clock()
    process.check({ "sleep", "0.05" })
    assert.is_true(mc.clock() - start >= 0.05)
  end)

  it("can be required again, and old arrays still work", function()
    assert.equal("3 true", output_of([[
      local old = mc.array({ 1, 2, 3 })
      for name in pairs(package.loaded) do
        if name:find("^mooncube") then package.loaded[name] = nil end
      end
      mc = nil
      collectgarbage()
      local again = require "mooncube"
      local new = again.zeros({ 3 })
      new:assign(old)
      io.write(new[3], " ", tostring(again.is_array(old)))
    ]]))
  end)

  it("sets no global", function()
    local script = [[
      setmetatable(_G, { __newindex = function(_, name) io.write(name, " ") end })
      local mc = require "mooncube"
      io.write(#mc.marching_cubes(mc.ones({ 1, 1, 1 }), 0, { closed = true }).faces)
    ]]
    assert.equal("8", process.check({ process.luajit, "-e", script }))
  end)

  it("exports only mc_ names from its library", function()
    local listing = process.check({ "nm", "--dynamic", "--defined-only", files.build .. "/libmooncube.so" })
    assert.matches("mc_marching_cubes", listing)
    for name in listing:gmatch("(%S+)\n") do
      if not name:find("^__odr_asan") then assert.matches("^mc_", name) end
    end
  end)
end)

describe("an error", function()
  local a = mc.zeros({ 2, 3 })

  it("is a string that points at the caller's line and names the offending value", function()
    for _, case in ipairs({
      { "zeros: .*%-4", function() return (mc.zeros({ -4 })) end },
      { "get: .*7", function() return (a:get(1, 7)) end },
      { "9", function() return a[9] end },
      { "9", function() a[9] = 1 end },
      { "reshape: .*5", function() return (a:reshape({ 5 })) end },
      { "set_threads: .*0", function() return (mc.set_threads(0)) end },
      { "marching_cubes: ", function() return (mc.marching_cubes(a, 0)) end },
    }) do
      local place = ("spec/runtime/basics_spec.lua:%d: "):format(debug.getinfo(case[2], "S").linedefined)
      local _, message = pcall(case[2])
      assert.matches(place, message, 1, true)
      assert.matches(case[1], message:match(":%d+: (.*)"))
    end
  end)

  it("suggests the nearest known name", function()
    assert.error_matches(function() mc.zeros({ 1 }, { dtpye = "int8" }) end, '"dtpye".*"dtype"')
    assert.error_matches(function() mc.zeros({ 1 }, { dtype = "flaot32" }) end, '"flaot32".*"float32"')
    assert.error_matches(function() a:tranpsose() end, '"tranpsose".*"transpose"')
    assert.error_matches(function() mc.marching_cube(a, 0) end, '"marching_cube".*"marching_cubes"')
  end)
end)

describe("devices", function()
  it("start with the CPU, which is the default", function()
    assert.equal("cpu", mc.devices()[1])
    assert.equal("cpu", mc.zeros({ 1 }).device)
  end)

  it("are refused by name when there is no such thing", function()
    for _, name in ipairs({ "gpu", "cuda:", "cuda:-1", "cuda:63", "cuda:999" }) do
      assert.error_matches(function() mc.zeros({ 1 }, { device = name }) end, "zeros: ")
      assert.error_matches(function() mc.set_device(name) end, "set_device: ")
    end
    assert.equal("cpu", mc.zeros({ 1 }).device)
  end)

  it("give a clear error for cuda without a GPU, and the CPU goes on working", function()
    local script = [[
      print(select(2, pcall(mc.zeros, { 1 }, { device = %s })))
      io.write(#mc.devices(), " ", mc.ones({ 1 }, { device = "cpu" })[1])
    ]]
    local refusal = ": cuda:0 is not available: .+\n1 1$"
    assert.matches("zeros" .. refusal, output_of(script:format('"cuda"'), { CUDA_VISIBLE_DEVICES = "" }))
    local env = { CUDA_VISIBLE_DEVICES = "", MOONCUBE_DEVICE = "cuda" }
    assert.matches("MOONCUBE_DEVICE" .. refusal, output_of(script:format("nil"), env))
  end)
end)

devices.on_gpu("a GPU", function(device)
  it("can be the default, and is not mixed with the CPU", function()
    finally(function() mc.set_device("cpu") end)
    mc.set_device(device)
    local a = mc.array({ 1, 2 })
    mc.synchronize()
    assert.equal(mc.devices()[2], a.device)
    assert.error_matches(function() a:assign(a:to("cpu")) end, "cpu")
  end)

  it("compiles nothing new for another level or shape", function()
    local function mesh(side, level)
      local data = mc.ones({ side, side, side }, { dtype = "float32", device = device })
      assert.equal(6 * side ^ 2, #mc.marching_cubes(data, level, { closed = true }).vertices)
    end
    mesh(8, 0.5)
    local before = mc.stats().compilations
    for step = 1, 5 do mesh(8 + 4 * step, step / 7) end
    assert.equal(before, mc.stats().compilations)
  end)
end)

describe("threads", function()
  it("come from MOONCUBE_THREADS until set_threads, which gives the count before", function()
    local script = 'io.write(mc.set_threads(5), " ", mc.set_threads(1))'
    assert.equal("3 5", output_of(script, { MOONCUBE_THREADS = "3" }))
  end)

  it("start only when there is work for them", function()
    assert.equal("1 1 true", output_of(COUNT_THREADS .. COUNT_FACES .. [[
      mc.set_threads(1)
      local loaded = count_threads()
      assert(count_faces() == FACES)
      local alone = count_threads()
      mc.set_threads(3)
      assert(count_faces() == FACES)
      io.write(loaded, " ", alone, " ", tostring(count_threads() > 1))
    ]]))
  end)

  it("work in both processes after a fork", function()
    assert.equal("0 true", output_of(COUNT_THREADS .. COUNT_FACES .. [[
      ffi.cdef "int fork(void); int waitpid(int, int *, int); void _exit(int); unsigned alarm(unsigned);"
      mc.set_threads(4)
      assert(count_faces() == FACES and count_threads() > 1)
      local child = ffi.C.fork()
      if child == 0 then
        ffi.C.alarm(30)
        ffi.C._exit(count_faces() == FACES and count_threads() > 1 and 0 or 1)
      end
      local status = ffi.new("int[1]", -1)
      ffi.C.waitpid(child, status, 0)
      io.write(status[0], " ", tostring(count_faces() == FACES))
    ]]))
  end)

  it("need no more than a 512 KiB stack", function()
    local script = 'local mc = require "mooncube"\n' .. COUNT_FACES .. "io.write(tostring(count_faces() == FACES))"
    local command = { "sh", "-c", 'ulimit -s 512 && exec "$@"', "sh", process.luajit, "-e", script }
    assert.equal("true", process.check(command))
  end)
end)

devices.each(function(device)
  local BYTES = { dtype = "uint8", device = device }

  describe("memory", function()
    local before

    before_each(function()
      mc.release_memory()
      before = mc.stats({ reset_peak = true }).live_bytes
    end)

    after_each(function() mc.set_memory_limit(nil) end)

    it("is counted while an array or a view of it lives", function()
      local a = mc.ones({ 2, 2 ^ 19 }, BYTES):eval()
      local view = a[1]
      a:free()
      assert.near(before + 2 ^ 20, mc.stats().live_bytes, 2 ^ 16)
      view:free()
      assert.equal(before, mc.stats().live_bytes)
      assert.is_true(mc.stats({ reset_peak = true }).peak_bytes >= before + 2 ^ 20)
      assert.equal(before, mc.stats().peak_bytes)
      mc.release_memory()
      assert.equal(0, mc.stats().cached_bytes)
    end)

    it("stays bounded when large arrays are dropped and never collected by hand #slow", function()
      for pass = 1, 1000 do mc.full({ 40e6 }, pass % 256, BYTES):eval() end
      local stats = mc.stats()
      assert.is_true(stats.peak_bytes - before >= 40e6)
      assert.is_true(stats.peak_bytes - before + stats.cached_bytes < 500e6)
    end)

    it("comes to cache what a loop needs, in place of older blocks #nosanitize", function()
      local function empty(megabytes) return mc.empty({ megabytes * 2 ^ 20 }, { dtype = "uint8", device = "cpu" }) end
      mc.release_memory()
      local old, misses = {}, nil
      for n = 1, 100 do old[n] = empty(2) end
      for _, array in ipairs(old) do array:free() end
      mc.stats({ reset_peak = true })
      for _ = 1, 4 do
        misses = 0
        for _, megabytes in ipairs({ 32, 40, 48, 56 }) do
          local cached, array = mc.stats().cached_bytes, empty(megabytes)
          misses = misses + (cached - mc.stats().cached_bytes == megabytes * 2 ^ 20 and 0 or 1)
          array:free()
        end
      end
      assert.equal(0, misses)
      mc.release_memory()
    end)

    it("is refused past the limit, but only after garbage has been collected", function()
      mc.set_memory_limit(before + 3e6)
      for _ = 1, 20 do mc.ones({ 2e6 }, BYTES):eval() end
      assert.error_matches(function() mc.ones({ 4e6 }, BYTES):eval() end, "memory")
      assert.equal(1, mc.ones({ 2e6 }, BYTES)[2e6])
      assert.is_true(mc.stats().peak_bytes <= before + 3e6)
    end)

    it("is refused when the machine has not that much", function()
      assert.error_matches(function() mc.empty({ 2 ^ 52 }, BYTES):eval() end, "memory")
      assert.equal(before, mc.stats().live_bytes)
      assert.equal(1, mc.ones({ 1 }, BYTES)[1])
    end)
  end)
end)
