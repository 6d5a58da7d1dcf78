local command = require "spec.support.command"
local files = require "spec.support.files"
local greyscale = require "mooncube.cli.greyscale"
local mc = require "mooncube"

describe("mooncube mesh --labels", function()
  local folder

  local function run(words) return command.run(folder, words) end

  local function enlarged(a, times)
    local x, y, z = unpack(a.shape)
    return a:reshape({ x, 1, y, 1, z, 1 }):broadcast({ x, times, y, times, z, times }):copy()
      :reshape({ x * times, y * times, z * times })
  end
  local function noise(side) return (mc.random.uniform({ side, side, side }, { seed = 1 }) * 255):astype("uint8") end
  local function field(side, formula)
    return mc.sample(formula, { shape = { side, side, side }, min = -2, max = 2 }).data:round()
  end
  local function padded(a, side, value)
    local all, first = mc.full({ side, side, side }, value, { dtype = "int16" }), 3
    all:slice({ first, first + #a - 1 }, { first, first + #a - 1 }, { first, first + #a - 1 }):assign(a)
    return all
  end

  before_each(function() folder = files.temp_dir() end)

  it("tells scans from segmentations, whatever their number of values", function()
    local blocks, wires = mc.arange(1, 1000):reshape({ 10, 10, 10 }), mc.zeros({ 20, 20, 20 })
    wires:slice({}, { 1, 20, 2 }, { 1, 20, 2 }):assign(mc.arange(1, 100):reshape({ 10, 10 }))
    for name, data in pairs({
      atlas = enlarged(blocks, 4), fine_atlas = enlarged(blocks, 2), wires = wires,
      slanted_atlas = field(60, function(x, y, z)
        return (2 * x + y):floor() + 16 * (2 * y + z):floor() + 256 * (2 * z + x):floor()
      end),
      sheets = mc.arange(1, 12):broadcast({ 12, 12, 12 }),
      shells = field(40, function(x, y, z) return 4 * mc.exp(-(x * x + y * y + z * z)) end),
      one_sample = padded(mc.ones({ 1, 1, 1 }, { dtype = "uint8" }), 64, 0),
      two_samples = mc.array({ { { 1, 2 } } }),
      nothing = mc.zeros({ 40, 40, 40 }),
    }) do
      assert.is_nil(greyscale.sign_in(data), name)
    end
    for name, data in pairs({
      noise = noise(20), few_greys = (noise(20) / 64):floor() + 1,
      doubled = enlarged(noise(12), 2), enlarged = enlarged(noise(12), 5),
      padded = padded(noise(24), 64, -1024), small = padded(noise(6), 160, 0),
      smooth = field(96, function(x, y, z) return 30 * mc.exp(-(x * x + y * y + z * z)) end),
      slope = mc.arange(1, 40):broadcast({ 40, 40, 40 }),
    }) do
      assert.is_string(greyscale.sign_in(data), name)
    end
  end)

  it("refuses a scan before it writes a file, unless it is told to go on", function()
    mc.save((noise(8) / 64):floor(), folder .. "/scan.npy")
    local result = run("mesh scan.npy --labels -o out/{label}.stl")
    assert.equal(1, result.status)
    assert.matches('"scan.npy" looks like a greyscale scan.*%-%-force%-labels', result.stderr)
    assert.same({}, files.list(folder .. "/out"))
    assert.equal(0, run("mesh scan.npy --force-labels -o out/{label}.stl").status)
    assert.same({ "1.stl", "2.stl", "3.stl" }, files.list(folder .. "/out"))
  end)

  describe("on a file of two layers", function()
    local NAME = "liver \27[2J\194\155 %s"

    -- A run of n samples along x gives 4 n + 2 vertices. Both layers use the value 1, and nothing lists the 9.
    before_each(function()
      local data, header = mc.zeros({ 3, 3, 9, 2 }, { dtype = "uint8" }), {}
      for _, line in ipairs({ { 1, 1, 1, 1 }, { 1, 3, 4, 2 }, { 2, 1, 3, 1 }, { 2, 5, 8, 9 } }) do
        data:slice(2, 2, { line[2], line[3] }, line[1]):assign(line[4])
      end
      for number, segment in ipairs({ { NAME, 0, 1 }, { "rib", 0, 2 }, { "tumour", 1, 1 }, { "unused", 1, 5 } }) do
        header[number] = ("Segment#_Name:=%s\nSegment#_Layer:=%d\nSegment#_LabelValue:=%d\nSegment#_ID:=s#\n")
          :gsub("#", number - 1):format(unpack(segment))
      end
      files.write(folder .. "/a.seg.nrrd", "NRRD0004\ntype: uint8\ndimension: 4\nsizes: 2 9 3 3\nencoding: raw\n"
        .. "space: left-posterior-superior\nspace directions: none (1,0,0) (0,1,0) (0,0,1)\n"
        .. "kinds: list domain domain domain\n" .. table.concat(header) .. "\n" .. data:tobytes())
    end)

    local function written(words)
      local record = command.records(run("mesh a.seg.nrrd --labels --json -o {label}.ply " .. words).stdout)[1]
      local vertices = {}
      for _, entry in ipairs(record.labels) do
        assert.is_true(files.exists(folder .. "/" .. entry.output))
        vertices[entry.name or entry.label] = entry.vertices
      end
      return vertices, record
    end

    it("writes every segment under a number of its own", function()
      local vertices, record = written("")
      assert.same({ [NAME] = 6, rib = 10, tumour = 14, [9] = 18 }, vertices)
      assert.same({ 5 }, record.empty_labels)
      assert.equal(5, #files.list(folder))
      vertices, record = written("--index 2")
      assert.same({ { tumour = 14, [9] = 18 }, 2, 2 }, { vertices, record.index, record.count })
    end)

    it("keeps names as text", function()
      for _, words in ipairs({ "mesh --labels -o {label}.ply", "mesh --labels -o {label}.ply --json", "info" }) do
        local shown = run(words .. " a.seg.nrrd").output
        assert.matches("liver.*%%s.*tumour", shown)
        assert.not_matches("[\27\155]", shown)
      end
      assert.equal("rib", command.records(run("info a.seg.nrrd --json").stdout)[1].labels[2].name)
    end)
  end)
end)
