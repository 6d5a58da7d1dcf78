local devices = require "spec.support.devices"
local files = require "spec.support.files"
local mc = require "mooncube"
local meshes = require "spec.support.meshes"
local process = require "spec.support.process"

describe("the mooncube command", function()
  local folder

  local function run(words)
    return process.run(process.quote(files.root .. "/bin/mooncube") .. " " .. words, { cwd = folder })
  end

  -- A 5x5x5 block of `outer` whose inner 3x3x3 is `inner`.
  local function save_cube(name, outer, inner, dtype)
    local field = mc.full({ 5, 5, 5 }, outer, { dtype = dtype })
    field:slice({ 2, 4 }, { 2, 4 }, { 2, 4 }):assign(mc.full({ 1 }, inner, { dtype = dtype }))
    mc.save(field, folder .. "/" .. name)
  end

  local function meshed(words)
    local result = run("mesh -o out.ply " .. words)
    assert.same({ 0, "" }, { result.status, result.stderr })
    local ply = meshes.read_ply(files.read(folder .. "/out.ply"))
    return mc.mesh(ply.vertices, ply.faces, { index_base = 0 }), ply.header
  end

  local function fails(status, text, words)
    local before = files.list(folder)
    local result = run(words)
    assert.matches(text, result.stderr, 1, true)
    assert.matches("^mooncube: [^\n]+\n$", result.stderr)
    assert.not_matches("%.lua", result.stderr)
    assert.same({ status, "" }, { result.status, result.stdout })
    assert.same(before, files.list(folder))
  end

  before_each(function()
    folder = files.temp_dir()
    save_cube("cube.npy", -1, 1)
  end)

  it("shows its version and help", function()
    assert.equal("mooncube " .. mc.version .. "\n", run("--version").stdout)
    assert.matches("\n  mesh ", run("--help").stdout)
    local help = run("mesh cube.npy -h")
    assert.equal(0, help.status)
    assert.matches("--inside above|below", help.stdout, 1, true)
    local bare = run("")
    assert.same({ 2, run("--help").stdout }, { bare.status, bare.stderr })
  end)

  devices.each(function(device)
    it("meshes a file and sums it up in one line", function()
      local result = run("mesh cube.npy --level 0 -o cube.STL --device " .. device)
      assert.matches("^cube.STL: 54 vertices, 104 triangles, [%d.]+ s\n$", result.output)
      assert.equal(0, result.status)
      assert.equal(104, #meshes.read_stl(files.read(folder .. "/cube.STL")).triangles)
    end)
  end)

  it("takes negative levels, joined values and inputs after --", function()
    assert(os.rename(folder .. "/cube.npy", folder .. "/-cube.npy"))
    for _, level in ipairs({ "--level -0.5", "--level=-.5", "--level -5e-1" }) do
      assert.same({ 0.25, 0.25, 0.25 }, (meshed(level .. " -- -cube.npy"):bounds()))
    end
  end)

  it("keeps every digit of a 64-bit level", function()
    save_cube("wide.npy", 2LL ^ 60, 2LL ^ 60 + 1, "int64")
    assert.equal(54, #meshed("wide.npy --level 1152921504606846977").vertices)
    save_cube("wide.npy", -(2LL ^ 60), -(2LL ^ 60) + 1, "int64")
    assert.equal(54, #meshed("wide.npy --level -1152921504606846975").vertices)
  end)

  it("passes on --inside and --closed", function()
    assert.near(-139 / 6, meshed("cube.npy --level 0 --inside Below"):volume(), 1e-9)
    assert.same({ -0.5, -0.5, -0.5 }, (meshed("cube.npy --level -2 --closed"):bounds()))
  end)

  it("takes a spacing as people write it", function()
    for _, spacing in ipairs({ "1,2,4", "1 2 4", "1, 2, 4", "'1 2 4'" }) do
      assert.same({ 0.5, 1, 2 }, (meshed("--spacing " .. spacing .. " cube.npy --level 0"):bounds()))
    end
    assert.matches("size +5 x 10 x 20\n", run("info cube.npy --spacing 1,2,4").stdout)
    assert.same({ 1, 1, 1 }, (meshed("--spacing=2 cube.npy --level 0"):bounds()))
  end)

  it("takes a crop as people write it, and keeps the mesh in place", function()
    for _, crop in ipairs({ "3:5,:,:-3", "3: : 1:3", "3:99, ::1, :3", "-3:,:,-5:3" }) do
      assert.same({ { 2, 0.5, 0.5 }, { 3.5, 3.5, 2 } }, { meshed("--level 0 --crop " .. crop .. " cube.npy"):bounds() })
    end
  end)

  it("converts to the unit that is asked for, streamed or not", function()
    for _, words in ipairs({ "", "--max-memory 32M" }) do
      local cube, header = meshed("cube.npy --level 0 --unit m --output-unit cm " .. words)
      assert.same({ { 50, 50, 50 }, { 350, 350, 350 } }, { cube:bounds() })
      assert.matches("UNITS=cm", header)
      fails(1, "name the input's with --unit", "mesh cube.npy --level 0 --output-unit cm -o out.stl " .. words)
    end
    fails(2, "a unit of length", "mesh cube.npy -o out.stl --output-unit furlong")
  end)

  it("picks a volume of a 4-d file", function()
    local field = mc.zeros({ 3, 3, 3, 2 })
    field:set(2, 2, 2, 2, 1)
    mc.save(field, folder .. "/time.npy")
    assert.equal(8, #meshed("time.npy --level 0.5 --index 2").faces)
  end)

  it("reads raw samples as the flags describe them", function()
    files.write(folder .. "/dot.bin", "HEAD" .. ("\0\0"):rep(17) .. "\1\0" .. ("\0\0"):rep(18))
    for _, shape in ipairs({ "4,3,3", "4 3 3", "4x3x3" }) do
      local dot = meshed("--shape " .. shape .. " dot.bin --dtype uint16 --endian big --offset 4 --level 128")
      assert.same({ { 0.5, 0.5, 0.5 }, { 1.5, 1.5, 1.5 } }, { dot:bounds() })
    end
    local shown = run("info dot.bin --shape 4,3,3 --dtype UINT16 --offset 4 --unit um").stdout
    assert.matches("size +4 x 3 x 3 um\n.*range +0 to 1\n", shown)
    fails(1, "needs 72 bytes but the file holds 76", "info dot.bin --shape 4,3,3 --dtype uint16")
    fails(2, "both --shape and --dtype", "info dot.bin --offset 4")
  end)

  it("finds a level by itself, and says which", function()
    save_cube("cube.npy", 10, 30, "int16")
    for _, level in ipairs({ "", "--level AUTO" }) do
      assert.matches("^a.ply: 54 vertices, 104 triangles, level 20, ", run("mesh cube.npy -o a.ply " .. level).output)
    end
  end)

  it("smooths, keeps the largest part, simplifies and draws, as the module does", function()
    local field = mc.zeros({ 24, 16, 16 })
    field:slice({ 3, 14 }, { 3, 14 }, { 3, 14 }):assign(mc.ones({ 1 }))
    field:slice({ 19, 22 }, { 3, 6 }, { 3, 6 }):assign(mc.ones({ 1 }))
    mc.save(field, folder .. "/two.npy")
    local expected = mc.marching_cubes(mc.volume(field):smooth(0.7), 0.5):largest():simplify(0.3)
    expected:save(folder .. "/expected.stl", { ascii = true })
    expected:render(folder .. "/expected.png")
    local result = run("mesh two.npy -o out.stl --level .5 --smooth .7 --largest --simplify .3 --ascii"
      .. " --preview out.png")
    assert.same({ 0, "" }, { result.status, result.stderr })
    for _, extension in ipairs({ ".stl", ".png" }) do
      assert.is_true(files.read(folder .. "/expected" .. extension) == files.read(folder .. "/out" .. extension))
    end
  end)

  it("gives the range of the finite samples when nothing is left to clean up or draw", function()
    mc.save(mc.array({ { { 0 / 0, 2.5 }, { math.huge, -7 } } }), folder .. "/odd.npy")
    local result = run("mesh odd.npy --level 9 -o out.stl --largest --simplify 0.5 --preview out.png")
    assert.equal(0, result.status, result.output)
    assert.matches("from -7 to 2.5", result.stderr, 1, true)
  end)

  local scan = files.shared("volumes/nifti/bet.nii.gz")
  if not scan then
    pending("needs outside test data to convert a scan's frame")
  else
    it("converts a scan's frame", function()
      local expected = mc.marching_cubes(mc.load_volume(scan), 100, { closed = true })
      expected:save(folder .. "/expected.ply", { frame = "LPS" })
      assert.equal(0, run("mesh -o out.ply --level 100 --closed --frame lps " .. process.quote(scan)).status)
      local bytes = files.read(folder .. "/out.ply")
      assert.matches("SPACE=LPS", bytes:sub(1, 200))
      assert.is_true(bytes == files.read(folder .. "/expected.ply"))
    end)
  end

  it("says when there is no surface", function()
    local result = run("mesh cube.npy --level 9 -o out.stl")
    assert.equal(0, result.status)
    assert.matches('"cube.npy" has no surface at level 9: the samples range from -1 to 1', result.stderr, 1, true)
    assert.equal(84, #files.read(folder .. "/out.stl"))
  end)

  it("ends with 2 on wrong usage", function()
    fails(2, 'unknown command "msh"; did you mean "mesh"?', "msh")
    for words, text in pairs({
      ["--level 0 --clsoed"] = 'unknown option "--clsoed"; did you mean "--closed"?',
      ["--level"] = "--level needs a value",
      ["--level --closed"] = "--level needs a value",
      ["--level 1,5"] = 'such as 100 or -0.5, a range LOW:HIGH, or auto, skin, bone, 3sigma or volume:V, got "1,5"',
      ["--level nan"] = "must be a number such as",
      ["--level 0 --level 1"] = "--level is given twice",
      ["--level 0 --closed=no"] = "--closed takes no value",
      ["--level 0 --inside out"] = "above or below",
      ["--level 0 --spacing 0,5"] = "one or three positive numbers",
      ["--level 0 --spacing 1 -1 1"] = "one or three positive numbers",
      ["--level 0 --device gpu"] = "cpu, cuda or cuda:N",
      ["other.npy"] = '"cube.npy" and "other.npy" would both write "out.stl"; put {name} in it',
      ["--crop 1:3,1:3"] = "three ranges",
      ["--crop 0:3,:,:"] = "that count from 1",
      ["--crop ::0,:,:"] = "three ranges",
      ["--crop 1.5:3,:,:"] = "three ranges",
      ["--smooth -1"] = "a number from 0 up",
      ["--simplify 25"] = "above 0 and at most 1",
      ["--index 0"] = "a whole number from 1",
      ["--shape 5,5,5"] = "both --shape and --dtype",
      ["--shape 125 --dtype int8"] = "two or more whole numbers",
      ["--labels"] = "must hold {label}",
      ["--labels --level 1"] = "--level does not go with --labels",
      ["--labels --smooth 1"] = "--smooth does not go with --labels",
      ["--preview a.jpg"] = "must end in .png",
      ["--preview {label}.png"] = "needs --labels",
      ["--preview {nmae}.png"] = "but not {nmae}",
    }) do
      fails(2, text, "mesh cube.npy -o out.stl " .. words)
    end
    fails(2, "needs an INPUT", "mesh -o out.stl")
    fails(2, "no --ascii form", "mesh cube.npy -o out.glb --ascii")
    fails(2, "needs -o OUTPUT", "mesh cube.npy --level 0")
  end)

  it("checks the output before it reads the input", function()
    fails(2, ".ply, .stl", "mesh absent.npy --level 0 -o out.xyz")
    fails(1, "nowhere/out.stl", "mesh absent.npy --level 0 -o nowhere/out.stl")
    process.check({ "ln", "-s", "cube.npy", folder .. "/link.stl" })
    fails(1, "nowhere/a.png", "mesh absent.npy -o out.stl --preview nowhere/a.png")
    fails(2, "is the input", "mesh cube.npy --level 0 -o ./cube.npy")
    fails(2, "is the input", "mesh cube.npy --level 0 -o link.stl")
  end)

  it("ends with 1 and one line when the input fails", function()
    files.write(folder .. "/cut.npy", files.read(folder .. "/cube.npy"):sub(1, 300))
    mc.save(mc.zeros({ 4 }), folder .. "/line.npy")
    for _, name in ipairs({ "absent.npy", "cut.npy", "line.npy" }) do
      fails(1, name, "mesh --level 0 -o out.stl " .. name)
    end
    fails(1, "two\\x0alines.npy", "mesh --level 0 -o out.stl 'two\nlines.npy'")
    fails(1, "does not say which frame", "mesh cube.npy --level 0 -o out.stl --frame LPS")
    fails(1, "index must be at most 1, got 2", "mesh cube.npy -o out.stl --index 2")
    fails(1, "keeps none of the 5 samples along y", "mesh cube.npy -o out.stl --crop :,7:9,:")
    fails(1, "cuda", "mesh cube.npy --level 0 -o out.stl --device cuda:63")
  end)
end)
