local mc = require "mooncube"

describe("mc.volume", function()
  local data = mc.zeros({ 2, 3, 4 })

  it("takes its geometry from a grid, an affine or another volume", function()
    local grid = mc.volume(data, { spacing = { 2, 3, 4 }, origin = -1, frame = "LPS", unit = "mm" })
    assert.same({ { 2, 0, 0, -1 }, { 0, 3, 0, -1 }, { 0, 0, 4, -1 }, { 0, 0, 0, 1 } }, grid.affine)
    local like = mc.volume(data, { like = grid })
    assert.same({ grid.affine, "LPS", "mm", { 2, 3, 4 } }, { like.affine, like.frame, like.unit, like.shape })
    local turned = mc.volume(data, { affine = { { 3, 0, 0, 0 }, { 4, 1, 0, 0 }, { 0, 0, -2, 0 } } })
    assert.same({ 5, 1, 2 }, turned.spacing)
  end)

  it("refuses what is not a volume", function()
    local flat = { { 1, 0, 0, 0 }, { 1, 0, 0, 0 }, { 0, 0, 1, 0 } }
    assert.error_matches(function() mc.volume(data[1]) end, "must have 3 axes")
    assert.error_matches(function() mc.volume(data, { spacing = 0 }) end, "spacing must be positive")
    assert.error_matches(function() mc.volume(data, { affine = flat }) end, "affine")
    assert.error_matches(function() mc.volume(data, { affine = flat, origin = 1 }) end, "only one of")
    assert.error_matches(function() mc.volume(data:transpose(), { like = mc.volume(data) }) end, "like has the shape")
    assert.error_matches(function() return mc.volume(data).spaceing end, 'did you mean "spacing"')
    local spoilt = mc.volume(data)
    spoilt.affine = 1
    assert.error_matches(function() return spoilt.spacing end, "volume: the affine must be 4 rows")
  end)
end)

describe("two volumes' places", function()
  it("are compared as they stand unless both have a frame", function()
    local coincide = require("mooncube.volume.volume").coincide
    local function at(origin, frame) return mc.volume(mc.zeros({ 1, 1, 1 }), { origin = origin, frame = frame }) end
    assert.is_true(coincide("test", at(5, "RAS"), at(5)))
    assert.is_false(coincide("test", at(5), at({ -5, -5, 5 }, "LPS")))
    assert.is_true(coincide("test", at(5, "RAS"), at({ -5, -5, 5 }, "LPS")))
  end)
end)
