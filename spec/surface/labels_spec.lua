local devices = require "spec.support.devices"
local mc = require "mooncube"
local topology = require "spec.support.answers.topology"

local function sorted_keys(meshes)
  local keys = {}
  for key in pairs(meshes) do keys[#keys + 1] = key end
  table.sort(keys)
  return keys
end

describe("label_meshes", function()
  devices.each(function(device)
    it("closes each of two adjacent blocks, and gives nothing for a label between them", function()
      local labels = mc.ones({ 4, 2, 2 }, { dtype = "uint8", device = device })
      labels:slice({ 3, 4 }):assign(3)
      local meshes = mc.label_meshes(mc.volume(labels, { frame = "LPS", unit = "mm" }))
      assert.same({ 1, 3 }, sorted_keys(meshes))
      for _, mesh in pairs(meshes) do
        assert.same({ 24, 44 }, topology.counts(mesh))
        assert.near(17 / 3, mesh:volume(), 1e-12)
        assert.same({ true, "LPS", "mm" }, { mesh:is_closed(), mesh.frame, mesh.unit })
        assert.equal(labels.device, mesh.faces.device)
      end
      assert.same({ 1.5, -0.5, -0.5 }, (meshes[3]:bounds()))
    end)
  end)

  it("gives the triangles that marching cubes gives for each label alone", function()
    local affine = { { 0, -2, 0.5, 3 }, { -1, 0, 0, -4 }, { 0, 0.25, 1.5, 7 }, { 0, 0, 0, 1 } }
    local cases = {
      { { 5, 6, 7 }, "int8", { 1, 2, 3 } },
      { { 1, 1, 1 }, "int64", { 1, 2, 3 } },
      { { 3, 30, 4 }, "float32", { 2, 3, 1 } },
      { { 7, 3, 33 }, "float16", { 3, 2, 1 } },
      { { 1, 2, 2050 }, "int16", { 1, 2, 3 } },
      { { 3, 3, 32 }, "float64", { 1, 2, 3 } },
      { { 3, 3, 64 }, "int64", { 1, 2, 3 }, 0.8 },
      { { 40, 70, 60 }, "int32", { 3, 1, 2 }, 0.99 },
    }
    for seed, case in ipairs(cases) do
      local kept = mc.random.uniform(case[1], { seed = seed }):ge(case[4] or 0)
      local data = (mc.random.integers(case[1], { seed = seed, min = -1, max = 3 }) * kept):astype(case[2])
      data:set(1, 1, 1, 3)
      data = data:permute(case[3])
      local meshes = mc.volume(data, { affine = affine }):label_meshes()
      local expected_keys = {}
      for label = -1, 3 do
        if label ~= 0 and data:eq(label):any() then
          local alone = mc.marching_cubes(mc.volume(data:eq(label), { affine = affine }), 0.5, { closed = true })
          assert.same(topology.counts(alone), topology.counts(meshes[label]))
          local expected = topology.triangle_set(topology.read(alone))
          assert.is_true(expected == topology.triangle_set(topology.read(meshes[label])))
          expected_keys[#expected_keys + 1] = label
        end
      end
      assert.same(expected_keys, sorted_keys(meshes))
    end
  end)

  it("takes a label for every sample", function()
    local labels = mc.arange(1, 8000, 1, { dtype = "uint32" }):reshape({ 20, 20, 20 })
    local meshes = mc.label_meshes(labels, { index_base = 2 ^ 31 })
    assert.equal(8000, #meshes)
    assert.equal("int64", meshes[4321].faces.dtype)
    assert.near(1 / 6, meshes[4321]:volume(), 1e-9)
    assert.same({ 9.5, 15.5, -0.5 }, (meshes[4321]:bounds()))
  end)

  it("takes true for the label 1", function()
    assert.same({ 1 }, sorted_keys(mc.label_meshes(mc.array({ { { 0, 5 } } }):gt(0))))
  end)

  it("takes NaN and minus zero for background", function()
    assert.same({ 2 }, sorted_keys(mc.label_meshes(mc.array({ { { mc.nan, -1 / mc.inf, 2 } } }))))
    assert.same({}, mc.label_meshes(mc.zeros({ 3, 0, 3 })))
  end)

  it("refuses what is not a segmentation", function()
    assert.error_matches(function() mc.label_meshes(mc.full({ 2, 2, 2 }, 0.25)) end, "whole numbers.*0.25")
    assert.error_matches(function() mc.label_meshes(mc.ones({ 2, 2 })) end, "must have 3 axes")
    assert.error_matches(function() mc.label_meshes(mc.full({ 1, 1, 1 }, 2LL ^ 60)) end, "too large")
  end)
end)
