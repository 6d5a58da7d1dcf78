-- Four Lua states on four threads. The `threads` pass of tools/test runs this file under ThreadSanitizer.
local dicom = require "spec.support.formats.dicom"
local files = require "spec.support.files"
local states = require "spec.support.hosts.states"

local function on_four_threads(source, options)
  local folder = files.temp_dir()
  options.threads, options.argument = 4, options.argument or folder
  return states.check(files.write(folder .. "/script.lua", source), options)
end

describe("four Lua states on four threads", function()
  if not states.built and not os.getenv("MOONCUBE_THREADS_BUILD") then
    pending("needs LuaJIT's headers and a build with MOONCUBE_TESTS")
    return
  end

  if os.getenv("MOONCUBE_THREADS_BUILD") then
    it("are watched: a race inside the library fails the run", function()
      local script = 'for _ = 1, 1e5 do require("mooncube.core.native").C.mc_get_threads((select(4, ...))) end'
      assert.error_matches(function() on_four_threads(script, {}) end, "ThreadSanitizer: data race")
    end)
  end

  -- The first round meets every first use together. In the second, each thread has an order of its own.
  it("do every kind of work at once, from a cold start", function()
    local output = on_four_threads([[
      local thread, round, folder = ...
      local workloads, names = require "spec.support.workloads", {}
      for name in pairs(workloads) do names[#names + 1] = name end
      table.sort(names)
      for step = 1, #names do workloads[names[(step + 2 * thread * (round - 1)) % #names + 1] ](thread, folder) end
      local mc = require "mooncube"
      LEFT_RUNNING = mc.sin(mc.ones(1e6):eval()):eval({ async = true })
      io.write(".")
    ]], { rounds = 2, env = { MOONCUBE_CACHE = files.temp_dir() } })
    assert.equal(("."):rep(8), output)
  end)

  it("read one evaluated array, while settings change and caches empty", function()
    assert.equal("....", on_four_threads([[
      local thread, _, _, block = ...
      local ffi, mc, C = require "ffi", require "mooncube", require("mooncube.core.native").C
      ffi.cdef "int pthread_mutex_lock(void *); int pthread_mutex_unlock(void *);"
      local shared = ffi.cast("struct { int64_t lock[8]; int takers; mc_array array; } *", block)
      local view = mc.zeros(0)
      ffi.C.pthread_mutex_lock(shared.lock)
      if shared.takers == 0 then assert(C.mc_slice(mc.ones({ 500, 400 }):eval(), nil, 0, shared.array) == C.MC_OK) end
      assert(C.mc_slice(shared.array, nil, 0, view) == C.MC_OK)
      shared.takers = shared.takers + 1
      if shared.takers == 4 then C.mc_array_release(shared.array) end
      ffi.C.pthread_mutex_unlock(shared.lock)

      for step = 1, 10 do
        mc.set_threads(1 + (step + thread) % 4)
        mc.set_memory_limit(step % 2 * 1e9)
        assert((view * thread + view:flip(1)):sum():item() == 200000 * (thread + 1))
        assert(view:transpose():matmul(mc.ones(500))[400] == 500)
        local own = view:copy()
        own:set(1, 1, -thread)
        assert(own:min():item() == -thread and view:get(1, 1) == 1)
        assert(mc.stats({ reset_peak = true }).live_bytes > 0)
        mc.release_memory()
      end
      io.write(".")
    ]], {}))
  end)

  it("read DICOM", function()
    if not files.exists(files.build .. "/mooncube-dicom") then return pending("needs GDCM") end
    local folder = files.temp_dir()
    for z = 1, 8 do
      files.write(folder .. "/" .. z, dicom.bytes({ position = { 0, 0, z }, pixels = { 1, 2, 3, 4, 5, z } }))
    end
    local script = 'io.write(require("mooncube").load_volume((select(3, ...))).data:sum():item() .. " ")'
    assert.equal(("156 "):rep(4), on_four_threads(script, { argument = folder }))
  end)

  it("go on while one of them forks, and the children can work #nosanitize", function()
    assert.equal("....", on_four_threads([[
      local thread, _, _, block = ...
      local ffi, workloads = require "ffi", require "spec.support.workloads"
      ffi.cdef "int fork(void); int waitpid(int, int *, int); void _exit(int); unsigned alarm(unsigned);"
      local function work()
        for _, name in ipairs({ "expressions", "matrices", "kernels", "meshes" }) do workloads[name](thread) end
      end
      local flags = ffi.cast("volatile int *", block)
      jit.off()
      work()
      flags[thread] = 1
      while thread > 1 and flags[0] == 0 or flags[2] + flags[3] + flags[4] < 3 do work() end
      local statuses = ffi.new("int[4]", -1)
      for n = 0, thread == 1 and 3 or -1 do
        local child = ffi.C.fork()
        if child == 0 then
          ffi.C.alarm(60)
          ffi.C._exit(pcall(work) and 0 or 1)
        end
        ffi.C.waitpid(child, statuses + n, 0)
      end
      if thread == 1 then flags[0] = 1 end
      for n = 0, thread == 1 and 3 or -1 do assert(statuses[n] == 0, statuses[n]) end
      io.write(".")
    ]], {}))
  end)
end)
