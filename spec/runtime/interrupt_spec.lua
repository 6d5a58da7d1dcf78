local C = require("mooncube.core.native").C
local ffi = require "ffi"
local files = require "spec.support.files"
local mc = require "mooncube"

ffi.cdef [[
int interrupt_start(unsigned long *thread, void *, void (*run)(void), void *) __asm__("pthread_create");
int interrupt_join(unsigned long thread, void **result) __asm__("pthread_join");
]]

local CPU = { device = "cpu" }

describe("mc_interrupt", function()
  after_each(function() C.mc_clear_interrupt() end)

  it("fails calls until it is cleared, and they leak nothing", function()
    local field = mc.random.uniform({ 40, 40, 40 }, { seed = 1, device = "cpu" }):eval()
    local lazy, total = field * 2, field:sum():item()
    mc.release_memory()
    local live = mc.stats().live_bytes
    C.mc_interrupt()
    for _, call in ipairs({ mc.sum, mc.eval, mc.sort, function(a) return mc.marching_cubes(a, 1) end }) do
      assert.error_matches(function() call(lazy):eval() end, ": interrupted$")
    end
    mc.release_memory()
    assert.equal(live, mc.stats().live_bytes)
    C.mc_clear_interrupt()
    assert.equal(2 * total, lazy:sum():item())
  end)

  it("stops the reading and the writing of a file, and keeps the older one", function()
    finally(files.clean_up)
    local path = files.temp_dir() .. "/a.nii.gz"
    local scan = mc.volume(mc.ones({ 8, 8, 8 }, CPU):eval())
    scan:save(path)
    local before = files.read(path)
    scan.unit = "um"
    C.mc_interrupt()
    assert.error_matches(function() scan:save(path) end, ": interrupted$")
    assert.equal(before, files.read(path))
    assert.error_matches(function() mc.load_volume(path, { crop = { {}, {}, 1 } }) end, ": interrupted$")
  end)

  -- Another thread interrupts as `write` runs. Whenever that lands, `read` must give the old or the new state.
  local function is_all_or_nothing(prepare, write, read)
    local old, finished = read(prepare()), prepare()
    write(finished)
    local new, thread = read(finished), ffi.new("unsigned long[1]")
    assert.are_not.equal(old, new)
    for round = 1, 12 do
      local target = prepare()
      if round == 1 then C.mc_interrupt() end
      assert.equal(0, ffi.C.interrupt_start(thread, nil, C.mc_interrupt, nil))
      local wrote = pcall(write, target)
      ffi.C.interrupt_join(thread[0], nil)
      C.mc_clear_interrupt()
      assert.is_true(read(target) == (wrote and new or old))
    end
  end

  local SIZE = 2 ^ 19
  local function zeros() return mc.zeros({ SIZE }, CPU):eval() end
  local ramp = mc.arange(1, SIZE, CPU):eval()

  it("lets assign finish or not start", function()
    is_all_or_nothing(zeros, function(a) a:assign(ramp:sin()) end, mc.tobytes)
  end)

  it("lets put finish or not start", function()
    local places = ramp:astype("int64"):eval()
    is_all_or_nothing(zeros, function(a) a:put(places, ramp) end, mc.tobytes)
  end)

  it("lets transform finish or not start", function()
    is_all_or_nothing(zeros, function(a) mc.transform("add", ramp, 1, { out = a }) end, mc.tobytes)
  end)

  it("lets marching_cubes finish its out or not start", function()
    local field = mc.random.uniform({ 32, 32, 32 }, { seed = 1, device = "cpu" }):eval()
    is_all_or_nothing(function() return mc.marching_cubes(field, 0.5) end,
      function(mesh) mc.marching_cubes(field, 0.7, { out = mesh }) end,
      function(mesh) return mesh.vertices:tobytes() .. mesh.faces:tobytes() end)
  end)
end)
