-- Colouring meshes by values and by labels.
local devices = require "spec.support.devices"
local fails = require "spec.support.fails"
local mc = require "mooncube"

local GREY = { 128, 128, 128 }

local function lightness(color) -- relative luminance
  local sum = 0
  for channel, share in ipairs({ 0.2126, 0.7152, 0.0722 }) do
    sum = sum + share * ((color[channel] / 255 + 0.055) / 1.055) ^ 2.4
  end
  return sum
end

devices.each(function(device)
  local function array(rows, dtype) return mc.array(rows, { dtype = dtype, device = device }) end
  local function points(rows, options) return mc.mesh(array(rows), {}, options) end
  local function colors_of(values, options)
    return mc.mesh(mc.zeros({ #values, 3 }, { device = device }), {}):color_by(values, options).colors:totable()
  end
  local function greys(...)
    local colors = {}
    for n, level in ipairs({ ... }) do colors[n] = { level, level, level } end
    return colors
  end

  describe("mesh:color_by", function()
    it("spreads a map over the finite values, or over a range", function()
      local gray = { colormap = "gray", missing = { 1, 1, 1 } }
      assert.same(greys(0, 51, 255, 1, 255, 0), colors_of({ 10, 12, 20, mc.nan, mc.inf, -mc.inf }, gray))
      assert.same(greys(0, 255), colors_of({ -1e308, 1e308 }, gray))
      assert.same(greys(128, 128), colors_of(array({ 7, 7 }, "uint8"), gray))
      assert.same({ GREY }, colors_of({ mc.nan }))
      assert.same({}, colors_of({}))
      assert.same(greys(255, 204, 0), colors_of({ -5, 2, 15 }, { colormap = "gray", range = { 10, 0 } }))
    end)

    it("blends a list of colours", function()
      assert.same({ { 0, 0, 0, 0 }, { 100, 0, 0, 50 }, { 200, 0, 0, 100 }, { 0, 0, 8, 255 }, { 128, 128, 128, 255 } },
        colors_of({ 0, 1, 2, 4, mc.nan }, { colormap = { { 0, 0, 0, 0 }, { 200, 0, 0, 100 }, { 0, 0, 8, 255 } } }))
    end)

    it("has maps that grow lighter, and one that is white at zero", function()
      for _, name in ipairs({ "ocean", "heat" }) do
        local colors = colors_of(mc.arange(1, 40), { colormap = name })
        for n = 2, 40 do assert.is_true(lightness(colors[n]) > lightness(colors[n - 1]), name) end
      end
      local low, zero, high = unpack(colors_of({ -1, 0, 4 }, { colormap = "diverging" }))
      assert.is_true(low[3] > low[1] and high[1] > high[3] and lightness(low) > lightness(high))
      assert.is_true(zero[1] > 230 and zero[1] == zero[2] and zero[2] == zero[3])
    end)

    it("reads a volume in another frame and unit, on any device, and leaves the mesh as it was", function()
      local ramp = mc.volume(mc.arange(0, 10):reshape({ 11, 1, 1 }):astype("int16"), { frame = "LPS", unit = "cm" })
      local mesh = points({ { -20, 0, 0 }, { -84, 0, 0 }, { 20, 0, 0 } }, { frame = "RAS", name = "a" })
      local painted = mesh:color_by(ramp, { colormap = "gray", range = { 0, 10 } })
      assert.same(greys(51, 214, 128), painted.colors:totable())
      assert.same({ "RAS", "a", mesh.vertices.device }, { painted.frame, painted.name, painted.colors.device })
      painted.vertices:assign(0)
      assert.same({ -20 }, { mesh.vertices:totable()[1][1], mesh.colors })
    end)

    it("gives a label's surface that label's colour all over", function()
      local data = mc.zeros({ 9, 4, 4 }, { dtype = "int32", device = device })
      for x, label in pairs({ [2] = 3, [5] = 600000000, [8] = 4 }) do data:slice(x, { 2, 3 },
        { 2, 3 }):assign(label) end
      local scan = mc.volume(data, { spacing = { 1, 2, 0.3 }, origin = 0.1 })
      scan.labels = { [3] = { color = { 9, 8, 7 } }, [1] = { value = 600000000, color = { 1, 2, 3 } },
        [2] = { index = 2, value = 4, color = GREY } }
      local all = scan:marching_cubes(0.5, { closed = true })
      local found, halfway = {}, mc.merge({ all, scan:label_meshes()[3] })
      for n, color in ipairs(halfway:color_by(scan).colors:totable()) do
        found[math.floor(halfway.vertices:get(n, 1) / 3) + 1 .. ":" .. table.concat(color, " ")] = true
      end
      local own = colors_of({ 4, 0 }, { colormap = "labels" })
      assert.same({ ["1:9 8 7"] = true, ["2:1 2 3"] = true, ["3:" .. table.concat(own[1], " ")] = true }, found)
      assert.same(GREY, own[2])
      assert.are_not.same(GREY, own[1])
    end)

    it("names what it refuses", function()
      local mesh = points({ { 0, 0, 0 }, { 1, 0, 0 } })
      fails("a number for each of the 2 vertices", mesh.color_by, mesh, { 1, 2, 3 })
      fails("expected a volume", mesh.color_by, mesh, mesh)
      fails("colormap", colors_of, { 1 }, { colormap = "jett" })
      fails("must differ", colors_of, { 1 }, { range = { 1, 1 } })
      fails("whole numbers", colors_of, { 1.5 }, { colormap = "labels" })
    end)
  end)
end)

describe("mc.label_meshes", function()
  it("names and colours each mesh from the labels of the volume's own layer", function()
    local scan = mc.volume(mc.array({ { { 1, 0, 2 } } }))
    scan.labels = { { name = "first", color = { 1, 2, 3 }, index = 1, value = 1 }, [3] =
      { name = "second", index = 2, value = 1 } }
    local parts = scan:label_meshes()
    assert.same({ "first", { 1, 2, 3 } }, { parts[1].name, parts[1].color, parts[2].name })
    scan.index = 2
    assert.equal("second", scan:label_meshes()[1].name)
  end)
end)
