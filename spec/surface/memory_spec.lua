local devices = require "spec.support.devices"
local fields = require "spec.support.fields"
local mc = require "mooncube"
local topology = require "spec.support.answers.topology"

local function live_bytes()
  mc.release_memory()
  return mc.stats({ reset_peak = true }).live_bytes
end

devices.each(function(device)
  describe("the memory of marching cubes", function()
    after_each(function() mc.set_memory_limit(nil) end)

    it("is returned when a limit stops the call at any stage, and the next call works", function()
      local board = fields.new({ 32, 32, 32 }, "float32", function(x, y, z) return (x + y + z) % 2 end)
      local data = fields.array(board, device)
      local before = live_bytes()
      for _, spare_bytes in ipairs({ 1, 5e3, 1e5, 1.5e6, 3e6 }) do -- the mesh with its normals takes 3.7 MB
        mc.set_memory_limit(before + spare_bytes)
        assert.error_matches(function() mc.marching_cubes(data, 0.5, { normals = true }) end, "memory")
        assert.equal(before, mc.stats().live_bytes)
      end
      assert.same({ 12, 4 }, topology.counts(mc.marching_cubes(data:slice({ 1, 2 }, { 1, 2 }, { 1, 2 }), 0.5)))
      mc.set_memory_limit(nil)
      assert.same({ 3 * 31 * 32 * 32, 4 * 31 ^ 3 }, topology.counts(mc.marching_cubes(data, 0.5)))
    end)

    it("holds no converted copy: scratch is under 1/8 of a float32 field", function()
      local side = 160
      for _, dtype in ipairs(device == "cpu" and fields.DTYPES or { "uint8", "float32" }) do
        local data = mc.zeros({ side, side, side }, { dtype = dtype, device = device })
        data:slice({ 20, 90 }, { 30, 100 }, { 40, 150 }):assign(1)
        for _, order in ipairs(fields.ORDERS) do
          local view = data:eval():permute(order)
          for _, closed in ipairs({ false, true }) do
            collectgarbage("stop") -- a collection during the call would hide part of the peak
            local before = mc.stats({ reset_peak = true }).live_bytes
            local mesh = mc.marching_cubes(view, 0.5, { closed = closed })
            local scratch = mc.stats().peak_bytes - before - 4 * (mesh.vertices.size + mesh.faces.size)
            collectgarbage("restart")
            assert.equal(2 * (71 * 71 + 2 * 71 * 111), mesh.vertices.shape[1])
            assert.is_true(scratch < side ^ 3 * 4 / 8, dtype .. " took " .. scratch)
            mesh.vertices:free()
            mesh.faces:free()
          end
        end
        mc.release_memory()
      end
    end)

    it("is all returned with the mesh", function()
      local data = fields.array(fields.spots({ 3, 3, 3 }, "float32", 0, { { 1, 1, 1, 1 } }), device)
      local before = live_bytes()
      for _ = 1, 20 do mc.marching_cubes(data, 0.5, { normals = true }) end
      assert.equal(before, live_bytes())
    end)
  end)

  it("meshes more than 2^32 samples #slow", function()
    local data = mc.zeros({ 1030, 2048, 2050 }, { dtype = "uint8", device = device })
    finally(function()
      data:free()
      mc.release_memory()
    end)
    -- Near the first sample, just past offsets 2^31 and 2^32, and near the last.
    local specks = { { 1, 1, 1 }, { 511, 1025, 63 }, { 1023, 3, 2047 }, { 1028, 2046, 2048 } }
    for _, at in ipairs(specks) do data:set(at[1] + 1, at[2] + 1, at[3] + 1, 2) end
    local plain = topology.read(mc.marching_cubes(data, 1))
    assert.same({ 24, 32 }, { #plain.vertices, #plain.faces })
    assert.is_nil(topology.manifold_defect(plain))
    for index, at in ipairs(specks) do
      local own = { vertices = { unpack(plain.vertices, 6 * index - 5, 6 * index) } }
      local low, high = { at[1] - 0.5, at[2] - 0.5, at[3] - 0.5 }, { at[1] + 0.5, at[2] + 0.5, at[3] + 0.5 }
      assert.same({ low, high }, topology.bounds(own))
    end
  end)
end)
