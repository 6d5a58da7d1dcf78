-- This fills the GPU for a moment, so other users of it may fail meanwhile.
local devices = require "spec.support.devices"
local mc = require "mooncube"

devices.on_gpu("a GPU that runs out of memory", function(device)
  local BYTES, SINGLE = { dtype = "uint8", device = device }, { dtype = "float32", device = device, seed = 3 }

  local function take(bytes) return mc.empty({ bytes }, BYTES):eval() end

  local function capacity()
    return tonumber(select(2, pcall(take, 2 ^ 50)):match("out of memory on cuda.* of (%d+) in use"))
  end

  -- Takes `pieces` blocks of `step` bytes, then all the rest. Gives both lists.
  local function fill(step, pieces)
    local steps, rest = {}, {}
    for n = 1, pieces do steps[n] = take(step) end
    for power = 34, 22, -2 do
      repeat
        local taken, result = pcall(take, 2 ^ power)
        if taken then rest[#rest + 1] = result else assert.matches("out of memory on cuda", result) end
      until not taken
    end
    return steps, rest
  end

  local function free_all(arrays)
    for _, a in ipairs(arrays) do a:free() end
  end

  -- Gives memory back step by step until the call fits, so that it fails at ever later points.
  local function assert_recovers(step, call)
    local right = call()
    mc.release_memory()
    local before, failures, result = mc.stats().live_bytes, {}, nil
    local steps, rest = fill(step, 64)
    while #steps > 0 and not result do
      local succeeded, outcome = pcall(call)
      if succeeded then result = outcome else failures[#failures + 1] = outcome end
      table.remove(steps):free()
    end
    free_all(steps)
    free_all(rest)
    mc.release_memory()

    assert.is_true(#failures > 0)
    for _, failure in ipairs(failures) do assert.matches("out of memory", failure) end
    assert.equal(before, mc.stats().live_bytes)
    assert.same(right, result or call())
  end

  before_each(mc.release_memory)
  after_each(mc.release_memory)

  it("refuses one request for nearly all of it, which only the driver can tell", function()
    local bytes = capacity() - mc.stats().live_bytes - 2 ^ 20
    assert.error_matches(function() take(bytes) end, "out of memory on cuda")
    assert.equal(1000, mc.ones({ 1000 }, BYTES):sum():item())
  end)

  it("gives up garbage and cached blocks before it refuses", function()
    local steps, rest = fill(2 ^ 28, 4)
    steps[1]:free()
    steps[2]:free()
    steps[3], steps[4] = nil, nil
    local taken, result = pcall(take, 3 * 2 ^ 28)
    free_all(rest)
    assert.is_true(taken, result)
  end)

  it("recovers in the middle of marching cubes", function()
    local field = mc.random.uniform({ 200, 200, 200 }, SINGLE):eval()
    assert_recovers(2 ^ 25, function()
      local mesh = mc.marching_cubes(field, 0.5, { normals = true })
      return { #mesh.vertices, #mesh.faces, mesh.faces:sum():item(), mesh.vertices:sum():item() }
    end)
  end)

  it("recovers in the middle of dense routines", function()
    local a = mc.random.uniform({ 2048, 2048 }, SINGLE):eval()
    assert_recovers(2 ^ 23, function()
      local q, r = a:qr()
      local x = (a + 2048 * mc.eye(2048, { dtype = "float32", device = device })):solve(q:matmul(r))
      return { r:sum():item(), x:sum():item() }
    end)
  end)
end)
