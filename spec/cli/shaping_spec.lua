local command = require "spec.support.command"
local devices = require "spec.support.devices"
local files = require "spec.support.files"
local mc = require "mooncube"

-- A scan of a solid, whose values go from 0 to 200 over a few samples, and are 100 on the surface.
local function scan_of(distance, shape)
  return mc.sample(function(x, y, z) return 100 - 100 * mc.tanh(distance({ x, y, z }) / 3) end,
    { shape = shape or 49, min = -24, max = 24, dtype = "float32" })
end

local function ball(p, radius, x) return mc.sdf.sphere({ p[1] - (x or 0), p[2], p[3] }, radius) end
local function columns(points) return { points:slice({}, 1), points:slice({}, 2), points:slice({}, 3) } end

-- How many degrees the faces turn from the solid's own normals, as a root mean square by area.
local function roughness(surface, distance)
  local corners = surface.vertices:astype("float64"):take(surface.faces)
  local a, middle, slopes = corners:slice({}, 1), corners:mean(2), {}
  local normals = (corners:slice({}, 2) - a):cross(corners:slice({}, 3) - a)
  for axis = 1, 3 do
    local step = mc.eye(3)[axis] * 1e-4
    slopes[axis] = (distance(columns(middle + step)) - distance(columns(middle - step))) / 2e-4
  end
  local areas = (normals * normals):sum(2):sqrt()
  local angles = ((normals * mc.stack(slopes, 2)):sum(2) / areas):clamp(-1, 1):acos():degrees()
  return math.sqrt(((angles * angles * areas):sum() / areas:sum()):item())
end

devices.each(function(device)
  describe("mooncube mesh #nosanitize", function()
    local folder

    local function run(words) return command.run(folder, "mesh --device " .. device .. " " .. words) end
    local function meshed(scan, words)
      mc.save(scan, folder .. "/scan.nrrd")
      local result = run("scan.nrrd -o out.ply " .. words)
      assert.same({ 0, "" }, { result.status, result.stderr })
      return mc.load_mesh(folder .. "/out.ply")
    end
    local function greatest_gap(surface, points) return mc.bvh(surface):closest(points):max():item() end

    before_each(function() folder = files.temp_dir() end)

    it("drops specks and cavities, and moves no other vertex", function()
      local scan = scan_of(function(p)
        return mc.minimum(mc.maximum(ball(p, 12.1), -ball(p, 4.1)), ball(p, 2.1, 19))
      end)
      local pieces = scan:marching_cubes(100):components()
      assert.equal(3, #pieces)
      local negative = mc.volume(200 - scan.data, { like = scan })
      for source, words in pairs({ [scan] = "", [negative] = " --inside below" }) do
        local surface = meshed(source, "--level 100 --fill-holes --min-size 100" .. words)
        assert.equal(#pieces[1].faces, #surface.faces)
        assert.is_true(greatest_gap(pieces[1], surface.vertices) < 1e-4)
      end
    end)

    it("closes a pore, and leaves the surface away from it in its place", function()
      local scan = scan_of(function(p)
        return mc.maximum(mc.abs(ball(p, 16)) - 3, -mc.sdf.capsule(p, { 0, 0, 0 }, { 20, 9, 5 }, 1.8))
      end, { 49, 49, 33 })
      local before, after = scan:marching_cubes(100), meshed(scan, "--level 100 --close 3")
      assert.same({ 0, 1, true }, { before:check().cavities, after:check().cavities, after:check().printable })
      local far = after.vertices:take(after.vertices:slice({}, 1):lt(0):find())
      assert.is_true(greatest_gap(before, far) < 1e-4)
    end)

    it("leaves no staircase where it moves the surface", function()
      local function tilted_box(p, side)
        local x, y, z = 0.8 * p[1] + 0.6 * p[2], 0.8 * p[2] - 0.6 * p[1], p[3]
        return mc.sdf.box({ x, 0.96 * y + 0.28 * z, 0.96 * z - 0.28 * y }, side)
      end
      local function rounded(p) return tilted_box(p, 8) - 9 end
      local scan = scan_of(function(p) return tilted_box(p, 26) end)
      local surface = meshed(scan, "--level 100 --open 9")
      assert.is_true(roughness(scan:threshold(100):open(9):marching_cubes(0.5), rounded) > 15)
      assert.is_true(roughness(surface, rounded) < 6)
      assert.is_true(rounded(columns(surface.vertices)):abs():max():item() < 1)
    end)

    it("hollows to an even wall, and keeps the outside", function()
      local scan = scan_of(function(p) return ball(p, 18) end, { 49, 49, 33 })
      local outer, inner = unpack(meshed(scan, "--level 100 --hollow 4"):components())
      assert.is_true(greatest_gap(scan:marching_cubes(100), outer.vertices) < 1e-4)
      assert.is_true(ball(columns(inner.vertices), 14):abs():max():item() < 0.06)
      assert.is_true(roughness(inner, function(p) return -ball(p, 14) end) < 2)
      assert.matches("--hollow must be at least 2.07", run("scan.nrrd --hollow 1 -o out.ply").stderr, 1, true)
    end)

    it("hollows a sheared scan to an even wall, as the CPU does", function()
      local affine = { { 1, 0, 0.2, -26 }, { 0, 0.9, 0.6, -32 }, { 0, 0, 1.5, -22 } }
      local function solid(p) return mc.minimum(ball(p, 13, -6), ball(p, 11, 9)) end
      local grid = mc.volume(mc.zeros({ 49, 53, 30 }), { affine = affine })
      local scan = scan_of(solid):resample({ like = grid, outside = 0 })
      local outer, inner = unpack(meshed(scan, "--level 100 --hollow 6"):components())
      local walls = mc.bvh(outer):closest(inner.vertices)
      assert.is_true((walls - 6):abs():mean():item() < 0.04 and (walls - 6):abs():max():item() < 0.3)
      local words = "mesh scan.nrrd --device cpu --level 100 --hollow 6 -o cpu.ply"
      assert.equal(0, command.run(folder, words, { MOONCUBE_THREADS = "1" }).status)
      assert.is_true(mc.load_mesh(folder .. "/cpu.ply").vertices:eq(mc.load_mesh(folder .. "/out.ply").vertices):all())
    end)

    it("closes with a ball as large as the volume", function()
      local scan = scan_of(function(p) return mc.minimum(ball(p, 10, -12), ball(p, 10, 12)) end)
      local vertices = meshed(scan, "--level 100 --close 45").vertices
      local waist = vertices:take(vertices:slice({}, 1):abs():lt(0.1):find()):length()
      assert.is_true((waist - (math.sqrt(55 ^ 2 - 12 ^ 2) - 45)):abs():max():item() < 0.3)
      local ends = vertices:take(vertices:slice({}, 1):abs():gt(14):find())
      assert.is_true(greatest_gap(scan:marching_cubes(100), ends) < 1e-4)
    end)

    it("puts the two sides of a range where those levels lie", function()
      local scan = scan_of(function(p) return ball(p, 15) end)
      local outer, inner = unpack(meshed(scan, "--level 30:130"):components())
      assert.is_true(greatest_gap(scan:marching_cubes(30), outer.vertices) < 1e-4)
      assert.is_true(greatest_gap(scan:marching_cubes(130), inner.vertices) < 1e-4)
      local labels = mc.volume((scan.data / 70):astype("uint8"))
      assert.near(labels:eq(1):marching_cubes(0.5):volume(), meshed(labels, "--level 1:1"):volume(), 1e-6)
    end)

    it("takes the median first", function()
      local noisy = mc.volume(mc.random.integers({ 12, 12, 12 }, { max = 200, seed = 1, dtype = "uint8" }))
      local expected = noisy:median_filter(1):marching_cubes(100.5, { closed = true })
      assert.near(expected:volume(), meshed(noisy, "--median 1 --level 100.5 --closed"):volume(), 1e-6)
    end)

    it("makes a mesh and a row for each object, with its cavities", function()
      local scan = scan_of(function(p)
        return mc.minimum(mc.minimum(ball(p, 3.6, -12), mc.abs(ball(p, 8, 4)) - 2), ball(p, 5, 22))
      end)
      scan.unit = "mm"
      mc.save(scan, folder .. "/scan.nrrd")
      local words = "scan.nrrd --level 100 --objects --table t.csv --resume --json -o {label}.ply"
      local record = command.records(run(words).stdout)[1]
      assert.same({ "t.csv", 3, "done" }, { record.table, #record.labels, record.status })
      local whole, rows = scan:marching_cubes(100, { closed = true }), mc.load_csv(folder .. "/t.csv")
      local faces = 0
      for number, x in ipairs({ 4, 21.37, -12 }) do
        local part = mc.load_mesh(("%s/%d.ply"):format(folder, number))
        local report, low = part:check(), part:bounds()
        assert.same({ true, number == 1 and 1 or 0 }, { report.printable, report.cavities })
        assert.is_true(greatest_gap(whole, part.vertices) < 1e-5)
        assert.near(report.volume, rows.mesh_volume[number], 1e-6)
        assert.near(report.volume, rows.volume[number], 0.1 * report.volume)
        assert.near(report.area, rows.area[number], 1e-6)
        assert.near(x, rows.centre_x[number], 0.2)
        assert.near(low[1], rows.low_x[number], 1e-5)
        faces = faces + #part.faces
      end
      assert.equal(#whole.faces, faces)
      os.remove(folder .. "/t.csv")
      assert.equal(0, run(words).status)
      assert.is_true(files.exists(folder .. "/t.csv"))
    end)

    it("lists labels by names that stay text", function()
      local labels = mc.zeros({ 4, 3, 3 }, { dtype = "uint8" })
      labels:slice({ 1, 2 }, 1, 1):assign(7)
      labels:slice(4):assign(2)
      mc.save(mc.volume(labels, { spacing = { 1, 2, 3 }, unit = "mm" }), folder .. "/a.nrrd")
      files.write(folder .. "/names.txt", "2 =SUM(1,2) 255 0 0 0\n7 rib 0 255 0 0\n")
      assert.equal(0, run("a.nrrd --labels --names names.txt --table {name}.csv -o a.glb").status)
      local text = files.read(folder .. "/a.csv")
      assert.matches("^label,name,samples,volume,mesh_volume,area,centre_x,.*,unit\r?\n2,\"'=SUM%(1,2%)\",9,54,", text)
      assert.matches('\n7,"rib",2,12,4,[%d.]+,0.5,0,0,%-0.5,%-1,%-1.5,1.5,1,1.5,"mm"', text)
    end)
  end)
end)

it("mooncube mesh says why shaping flags do not go together, or leave nothing", function()
  local folder = files.temp_dir()
  mc.save(mc.ones({ 2, 2, 2 }):pad(2), folder .. "/a.npy")
  for words, message in pairs({
    ["--table t.csv"] = "--table needs --labels or --objects",
    ["--objects --table a.npy"] = 'the output "a.npy" is the input',
    ["--objects --table {label}.csv"] = "cannot hold {label}",
    ["--labels --close 1"] = "--close does not go with --labels",
    ["--objects --method dual"] = "does not go with --objects",
    ["--level 3:1"] = "LOW:HIGH",
    ["--level 0:1 --max-memory 1G"] = "--level LOW:HIGH needs the whole volume",
  }) do
    local result = command.run(folder, "mesh a.npy -o a.glb " .. words)
    assert.equal(2, result.status, words)
    assert.matches(message, result.stderr, 1, true)
  end
  assert.matches("no surface left", command.run(folder, "mesh a.npy -o a.glb --objects --min-size 9").stderr)
  assert.matches("no surface left", command.run(folder, "mesh a.npy -o a.glb --open 1e300").stderr)
  assert.matches("no surface at level 2:3: .* 0 to 1", command.run(folder, "mesh a.npy -o a.glb --level 2:3").stderr)
end)
