local command = require "spec.support.command"
local devices = require "spec.support.devices"
local files = require "spec.support.files"
local mc = require "mooncube"
local process = require "spec.support.process"
local tiff = require "spec.support.formats.tiff"

describe("what mooncube mesh makes of its inputs", function()
  local folder

  local function run(words) return command.run(folder, words) end
  local function shell(script) return process.run(script, { cwd = folder, timeout = 60 }) end
  local function records(words)
    local result = run("mesh --json " .. words)
    assert.equal(0, result.status, result.output)
    return command.records(result.stdout)
  end
  local function outputs(words)
    local by_input = {}
    for _, record in ipairs(records("--level 1 " .. words)) do by_input[record.input] = record.output end
    return by_input
  end

  local function dot()
    local field = mc.zeros({ 3, 3, 3 }, { dtype = "uint8" })
    field:set(2, 2, 2, 2)
    return field
  end
  local function save(name) mc.volume(dot()):save(folder .. "/" .. name) end
  local function save_header(name, data)
    files.write(folder .. "/" .. name, name:find("mhd$")
      and "NDims = 3\nDimSize = 3 3 3\nElementType = MET_UCHAR\nElementDataFile = " .. data .. "\n"
      or "NRRD0004\ntype: uint8\ndimension: 3\nsizes: 3 3 3\nencoding: raw\ndata file: " .. data .. "\n")
    files.write(folder .. "/" .. name:gsub("[^/]*$", "") .. data, dot():tobytes())
  end
  local function save_tiff(name, count)
    local pages = {}
    for page = 1, count do
      pages[page] = { width = 3, height = 3, ctype = "uint8_t", values = { 0, 0, 0, 0, 2, 0, 0, 0, 0 } }
    end
    files.write(folder .. "/" .. name, tiff.encode(pages))
  end

  before_each(function() folder = files.temp_dir() end)

  it("takes a header and its data files as one input, and writes over neither", function()
    save_header("a.mhd", "a.raw")
    save_header("c.nhdr", "b.stl")
    save("d.nii")
    local single = files.read(folder .. "/d.nii")
    files.write(folder .. "/d.hdr", single:sub(1, 108) .. "\0\0\0\0" .. single:sub(113, 344) .. "ni1\0")
    files.write(folder .. "/d.img", single:sub(-27))
    os.remove(folder .. "/d.nii")
    assert.same({ ["a.mhd"] = "out/a.ply", ["c.nhdr"] = "out/c.ply", ["d.hdr"] = "out/d.ply" },
      outputs("* -o out/{name}.ply"))
    local result = run("mesh c.nhdr --level 1 -o b.stl")
    assert.equal(2, result.status)
    assert.matches('the output "b.stl" is a data file of "c.nhdr"', result.stderr, 1, true)
  end)

  it("takes each volume in a folder as an input", function()
    shell("mkdir 'x[1]' y z stacks")
    for _, name in ipairs({ "x[1]/ct.nii", "x[1]/mask.nii.gz", "y/mask.nrrd", "z/ct.nii" }) do save(name) end
    save_header("y/mr.mhd", "mr.raw")
    save_tiff("stacks/1.tif", 2)
    save_tiff("stacks/2.tif", 2)
    assert.same({
      ["x[1]/ct.nii"] = "ct.stl", ["x[1]/mask.nii.gz"] = "x[1]_mask.stl", ["y/mask.nrrd"] = "y_mask.stl",
      ["y/mr.mhd"] = "mr.stl", ["z/ct.nii"] = "z.stl", ["stacks/1.tif"] = "1.stl", ["stacks/2.tif"] = "2.stl",
    }, outputs("'x[1]' y/ z stacks -o {name}.stl"))
    assert.matches("put {name} in it", run("mesh y -o one.stl").stderr, 1, true)
  end)

  it("takes the volumes beside a series too, or names them", function()
    shell("mkdir scan")
    for number = 1, 3 do save_tiff(("scan/slice%d.tif"):format(number), 1) end
    save_tiff("scan/other.tif", 2)
    save("scan/mask.nii")
    assert.same({ scan = "scan.stl", ["scan/mask.nii"] = "mask.stl", ["scan/other.tif"] = "other.stl" },
      outputs("scan -o {name}.stl"))
    local record = records("scan --level 1 -o one.stl")[1]
    assert.same({ "scan/mask.nii", "scan/other.tif" }, record.left_out)
    assert.matches('not "scan/mask.nii", "scan/other.tif"; put {name}', record.warning, 1, true)
    files.write(folder .. "/scan/cut.tif", "II*")
    assert.matches('"scan/cut.tif".*1 of 4 inputs failed', run("mesh scan --level 1 -o {name}.stl").stderr)
    assert.matches("name their folder", run("mesh scan/slice1.tif -o one.stl").stderr, 1, true)
  end)

  it("says which of several volumes it took", function()
    mc.save(mc.stack({ dot(), dot() }, 4), folder .. "/a.npy")
    assert.matches("volume 1 of 2 (--index", run("mesh a.npy -o a.stl").stdout, 1, true)
    local record = records("a.npy -o a.stl --index 2 --max-memory 32M")[1]
    assert.same({ 2, 2, { "volume 2 of 2" } }, { record.index, record.count, record.notes })
    assert.matches("volume +1 of 2", run("info a.npy").stdout)
    assert.equal(2, command.records(run("info a.npy --index 2 --json").stdout)[1].index)
  end)

  it("names flags where the library would name options", function()
    shell("mkdir inner")
    save_header("inner/a.mhd", "../a.raw")
    files.write(folder .. "/rgb.mha", "NDims = 3\nDimSize = 1 1 1\nElementNumberOfChannels = 3\n"
      .. "ElementType = MET_UCHAR\nElementDataFile = LOCAL\nabc")
    for words, text in pairs({
      ["rgb.mha"] = "pick one with --index", ["rgb.mha --index 4"] = "--index must be",
      ["a.raw"] = "its --shape and --dtype", ["inner/a.mhd"] = "give --outside-folder",
    }) do
      assert.matches(text, run("mesh -o a.stl " .. words).stderr, 1, true)
    end
    assert.equal(8, records("inner/a.mhd --outside-folder -o a.stl")[1].triangles)
    assert.equal(8, records("inner/a.mhd --outside-folder -o a.stl --max-memory 32M")[1].triangles)
    assert.equal(0, run("info inner/a.mhd --outside-folder").status)
  end)

  devices.each(function(device)
    it("says when the mesh that it wrote is open", function()
      local function field(name, change)
        local data = mc.zeros({ 20, 20, 200 }, { dtype = "float32" })
        data:slice({ 5, 15 }, { 5, 15 }, { 5, 195 }):assign(2)
        change(data)
        mc.save(data, folder .. "/" .. name .. ".npy")
      end
      field("a_box", function() end)
      field("b_tube", function(data) data:slice({ 5, 15 }, { 5, 15 }):assign(2) end) -- two rims that are alike
      field("c_hole", function(data) data:set(5, 9, 99, mc.nan) end)
      field("d_nan_apart", function(data) data:set(1, 1, 99, mc.nan) end)
      field("e_speck", function(data) data:set(1, 1, 1, 2) end)
      local all = { false, true, true, false, true }
      for words, expected in pairs({
        ["ply"] = all, ["ply --max-memory 8M"] = all, ["stl --max-memory 8M"] = all,
        ["ply --largest"] = { false, true, true, false, false },
        ["ply --closed"] = { false, false, false, false, false },
      }) do
        local found = {}
        for position, record in ipairs(records(("*.npy --level 1 --device %s -o {name}.%s"):format(device, words))) do
          found[position] = record.open or false
        end
        assert.same(expected, found, words)
      end
      assert.matches("triangles, open (--closed", run("mesh b_tube.npy --level 1 -o a.stl").stdout, 1, true)
    end)

    it("finds a rim wherever it lies, as a check of every edge does", function()
      math.randomseed(7)
      local expected, open = {}, 0
      for case = 1, 150 do
        local shape, is_float = { math.random(2, 7), math.random(2, 7), math.random(2, 7) }, case % 3 > 0
        shape[math.random(3)] = ({ 5, 64, 65, 130 })[math.random(4)]
        local data = mc.zeros(shape, { dtype = is_float and "float32" or "uint8", device = "cpu" })
        local at = {}
        for axis = 1, 3 do
          at[axis] = ({ math.random(shape[axis]), shape[axis] - 1, math.min(shape[axis], 64), 2, 2 })[math.random(5)]
        end
        data:set(at[1], at[2], at[3], 2)
        for axis = 1, 3 do at[axis] = math.max(math.min(at[axis] + math.random(-2, 2), shape[axis]), 1) end
        if case % 3 == 1 then data:set(at[1], at[2], at[3], mc.nan) end
        mc.save(data, ("%s/%03d.npy"):format(folder, case))
        expected[case] = not mc.marching_cubes(data, 1):is_closed()
        open = open + (expected[case] and 1 or 0)
      end
      assert.is_true(open > 30 and open < 120)
      -- No flag makes slabs as thin as this.
      local result = process.run({ process.luajit, "-e", ([[
        local flags, commands = require "mooncube.cli.flags", require "mooncube.cli.commands"
        local values = require "mooncube.cli.values"
        table.insert(flags.OF_MESH,
          { name = "--slab-planes", value = "N", read = values.count, option_of = "mesh_to_file" })
        for _, more in ipairs({ {}, { "--max-memory=32M" }, { "--max-memory=32M", "--slab-planes=1" } }) do
          local words = { "mesh", ".", "--level=1", "--json", "--device=%s", "-o", "{name}.stl", unpack(more) }
          commands.run(words)
        end]]):format(device) }, { cwd = folder, timeout = 120 })
      local found = command.records(result.stdout)
      assert.equal(3 * #expected, #found, result.stderr)
      for position, record in ipairs(found) do
        assert.equal(expected[(position - 1) % #expected + 1], record.open or false,
          ("%d: %s %s"):format(position, record.input, record.error or ""))
      end
    end)
  end)

  it("survives an input that is rewritten or shortened under it", function()
    mc.save(mc.random.uniform({ 40, 100, 100 }, { seed = 1, dtype = "float32" }), folder .. "/original.npy")
    local expected = records("original.npy --level 0.99 -o expected.ply")[1]
    for _, words in ipairs({ "", "--max-memory 8M" }) do
      -- A pipe holds the command at its first output, when it has begun on the second input.
      local result = shell(([[
        cp original.npy a.npy; cp original.npy b.npy; rm -f a.ply b.ply; mkfifo a.ply
        %s mesh a.npy b.npy --level 0.99 --json -o {name}.ply %s & pid=$!
        %s
        while kill -0 $pid 2>/dev/null; do head -c 99999 original.npy >b.npy; cat original.npy >b.npy; done
        wait $pid]]):format(command.program, words,
        words == "" and "exec 3<a.ply; truncate -s 200 a.npy b.npy; cmp - expected.ply <&3 || exit 9" or ""))
      local second = command.records(result.stdout)[2]
      assert.is_true(result.status <= 1, result.output)
      assert.equal(second.status == "done", files.exists(folder .. "/b.ply"))
      assert.equal(second.status == "done" and expected.triangles or nil, second.triangles)
    end
  end)

  it("fails an input that changes between its level and its mesh", function()
    mc.save(dot(), folder .. "/a.npy")
    local result = process.run({ process.luajit, "-e", [[
      local levels = require "mooncube.volume.levels"
      local of_slabs = levels.of_slabs
      function levels.of_slabs(...)
        local level = of_slabs(...)
        require("mooncube").ones({ 3, 3, 3 }, { dtype = "uint8" }):save("a.npy")
        return level
      end
      os.exit(require("mooncube.cli.commands").run({ "mesh", "a.npy", "-o", "a.stl", "--max-memory", "32M" }))]] },
      { cwd = folder })
    assert.same({ 1, 'mooncube: "a.npy" changed while it was being read\n' }, { result.status, result.output })
    assert.same({ "a.npy" }, files.list(folder))
  end)
end)
