-- A streamed file is the one that marching_cubes and save write.
local Random = require "spec.support.random"
local devices = require "spec.support.devices"
local fields = require "spec.support.fields"
local files = require "spec.support.files"
local mc = require "mooncube"
local process = require "spec.support.process"
local streams = require "spec.support.streams"

local FORMATS = { { "ply" }, { "stl" }, { "obj" }, { "glb" }, { "ply", true }, { "stl", true } }

describe("mc.mesh_to_file", function()
  local folder
  before_each(function() folder = files.temp_dir() end)
  after_each(function() files.remove(folder) end)

  -- `whole` is what `source` comes to in memory.
  local function compare(whole, source, level, extension, options, what)
    local expected, actual = folder .. "/whole." .. extension, folder .. "/streamed." .. extension
    local mesh = mc.marching_cubes(whole, level, {
      inside = options.inside, closed = options.closed, normals = options.normals, margin = options.margin,
      mask = options.mask, method = options.method, halo = options.halo,
    })
    mesh:save(expected, { frame = options.frame, ascii = options.ascii })
    local size = mc.mesh_to_file(source, level, actual, options)
    assert.same({ vertices = #mesh.vertices, triangles = #mesh.faces }, size, what)
    streams.assert_same_file(expected, actual, what)
    return size
  end

  local function least_memory(source, extension, options)
    options.max_memory = 1
    local _, problem = pcall(mc.mesh_to_file, source, 0.5, folder .. "/none." .. extension, options)
    return assert(tonumber(problem:match("need (%d+)M")), problem) * 2 ^ 20
  end

  devices.each(function(device)
    it("equals the path through memory on random fields, layouts, options and slabs", function()
      local triangles = 0
      for seed = 1, device == "cpu" and 300 or 24 do
        local random = Random.new(seed)
        local shape = {}
        for axis = 1, 3 do shape[axis] = random:pick({ 1, 2, 3, 5, 8, 9, 12, 23 }) end
        if random:chance(0.3) then shape[random:integer(1, 3)] = random:pick({ 62, 64, 65, 130 }) end
        local dtype = random:pick(device == "cpu" and fields.DTYPES or { "float32", "uint8" })
        local holes, density = dtype:find("^float") and random:pick({ 0, 0.003, 0.1 }) or 0, random:pick({ 0.05, 0.5 })
        local field = fields.new(shape, dtype, function()
          if random:chance(holes) then return random:pick({ 0 / 0, 0 / 0, math.huge }) end
          return random:chance(density) and (dtype == "bool" and 1 or random:integer(1, 9)) or 0
        end)
        local layout = { order = random:pick(fields.ORDERS), flip = { random:chance(0.2), false, random:chance(0.2) } }
        local source = fields.array(field, device, layout)
        local format = random:pick(FORMATS)
        local options = {
          slab_planes = random:pick({ 1, 1, 2, 3, 7, 1000 }), closed = random:chance(0.4), normals = random:chance(0.4),
          inside = random:pick({ "above", "below" }), margin = random:chance(0.2) and 0.1 or nil, ascii = format[2],
        }
        if random:chance(0.2) then
          options.mask = mc.random.uniform(shape, { seed = seed, device = device }):gt(0.03)
        end
        if random:chance(0.6) then
          local affine = { { 0, 0, 0, 0 }, { 0, 0, 0, 0 }, { 0, 0, 0, 0 }, { 0, 0, 0, 1 } }
          local reach = seed % 3 == 0 and 5e4 or 1000 -- far out, the margin varies
          for row = 1, 3 do
            for column = 1, 4 do affine[row][column] = random:uniform(-0.3, 0.3) * (column == 4 and reach or 1) end
            affine[row][row] = random:pick({ -1.1, 0.9, 2 })
          end
          source = mc.volume(source, { affine = affine })
          source.frame, options.frame = "LPS", random:pick({ "RAS", "LPS" })
        end
        options.method = ({ "trilinear", "dual" })[seed % 5 + 1]
        if math.min(unpack(shape)) >= 8 and random:chance(0.5) then options.halo = 2 end
        triangles = triangles + compare(source, source, 0.5, format[1], options, "seed " .. seed).triangles
      end
      assert.is_true(triangles > 10000)
    end)

    it("takes integers whose last slab is one plane, with the surface in it", function()
      local data = mc.zeros({ 5, 5, 3 }, { dtype = "uint8", device = device })
      data:set(5, 2, 2, 2)
      for _, method in ipairs({ "classic", "trilinear" }) do
        for _, planes in ipairs({ 1, 2, 4 }) do
          assert.equal(4, compare(data, data, 1, "ply", { slab_planes = planes, method = method }).triangles)
        end
      end
    end)

    it("cuts the mesh of noise into pieces that fit the least memory", function()
      for _, shape in ipairs({ { 3, 330, 200 }, { 2, 2, 70000 }, { 5000, 5, 6 } }) do
        local noise = mc.random.uniform(shape, { seed = 2, dtype = "float32", device = device }):eval()
        noise:set(2, 2, 2, mc.nan)
        for _, extension in ipairs({ "ply", "stl" }) do
          local options = { closed = extension == "stl", normals = extension == "ply" }
          options.max_memory = least_memory(noise, extension, options)
          compare(noise, noise, 0.5, extension, options)
          collectgarbage()
          require("mooncube.core.native").C.mc_reset_peak()
          local before = mc.stats().live_bytes
          mc.mesh_to_file(noise, 0.5, folder .. "/again." .. extension, options)
          assert.is_true(mc.stats().peak_bytes - before <= options.max_memory)
          assert.equal(before, mc.stats().live_bytes)
        end
      end
    end)

    it("never stores a lazy field", function()
      local function ball(x, y, z) return mc.sqrt(x * x + y * y + z * z) + 0.02 * mc.sin(9 * x * y * z) - 0.3 end
      local field = mc.sample(ball, { shape = 256, min = -1, max = 1, dtype = "float32", device = device })
      collectgarbage()
      require("mooncube.core.native").C.mc_reset_peak()
      local before = mc.stats().live_bytes
      mc.mesh_to_file(field, 0, folder .. "/lazy.ply", { max_memory = "16M", normals = true })
      assert.is_true(mc.stats().peak_bytes - before <= 16 * 2 ^ 20)
      mc.marching_cubes(field, 0, { normals = true }):save(folder .. "/whole.ply")
      streams.assert_same_file(folder .. "/whole.ply", folder .. "/lazy.ply")
    end)

    it("reads files, packed or not, with a crop, a spacing and smoothing", function()
      local scan = streams.scan({ 37, 30, 41 })
      scan.data:set(9, 9, 20, mc.nan)
      for _, name in ipairs({ "scan.nii", "scan.nii.gz", "scan.nrrd" }) do
        local path = folder .. "/" .. name
        scan:save(path)
        for case, options in ipairs({
          { slab_planes = 1 },
          { slab_planes = 5, closed = true, normals = true, frame = "LPS" },
          { slab_planes = 2, crop = { { 3, 20 }, { -1, 1, -1 }, { 2, -2, 2 } }, spacing = { 1, 2, 0.3 } },
          { slab_planes = 3, smooth = 1.1, normals = true, crop = { {}, {}, { 4, -1 } } },
        }) do
          local whole = mc.load_volume(path, { crop = options.crop, spacing = options.spacing, device = device })
          options.device = device
          local size = compare(options.smooth and whole:smooth(options.smooth) or whole, path, 20, "ply", options,
            name .. ", case " .. case)
          assert.is_true(size.triangles > 1000)
        end
      end
    end)

    it("takes an array from the host to the device, and smooths it", function()
      local scan = streams.scan({ 30, 20, 25 })
      compare(scan:to(device), scan, 20, "stl", { slab_planes = 4, device = device })
      compare(scan:to(device):smooth({ 1, 0, 2 }), scan, 20, "ply", {
        slab_planes = 4, device = device, smooth = { 1, 0, 2 },
      })
    end)

    it("writes an empty mesh in every format", function()
      for _, shape in ipairs({ { 4, 4, 4 }, { 0, 4, 4 }, { 4, 1, 4 } }) do
        local flat = mc.zeros(shape, { dtype = "float32", device = device })
        for _, format in ipairs(FORMATS) do
          assert.equal(0, compare(flat, flat, 1, format[1], { slab_planes = 1, ascii = format[2] }).triangles)
        end
      end
    end)
  end)

  it("skips tens of megabytes of gzip to reach a crop", function()
    local path, crop = folder .. "/deep.nii.gz", { {}, {}, { -8, -1 } }
    local planes = mc.zeros({ 140, 512, 512 }, { dtype = "uint8", device = "cpu" })
    planes:set(136, 20, 30, 9)
    mc.volume(planes:permute({ 3, 2, 1 })):save(path)
    local whole = mc.load_volume(path, { device = "cpu" })
    assert.equal(8, compare(whole:crop(unpack(crop)), path, 4, "ply", { crop = crop, device = "cpu" }).triangles)
  end)

  it("keeps a process's resident memory near the limit #slow #nosanitize", function()
    local path = folder .. "/wide.npy"
    local field = mc.sample(function(x, y, z) return 100 * (mc.sin(x) + mc.sin(y) + mc.sin(z)) end, {
      shape = { 300, 700, 700 }, min = 0, max = 20, dtype = "int16", device = "cpu",
    })
    mc.save(field.data, path)
    for _, smooth in ipairs({ "nil", "0.03" }) do
      local result = process.lua(([[
        local mc = require "mooncube"
        local function peak() return io.open("/proc/self/status"):read("*a"):match("VmHWM:%%s*(%%d+)") * 1024 end
        local before = peak()
        mc.mesh_to_file("wide.npy", 0, "wide.ply", { max_memory = "48M", smooth = %s, device = "cpu" })
        print(peak() - before)
      ]]):format(smooth), { cwd = folder })
      assert.is_true(assert(tonumber(result.stdout), result.output) < 60 * 2 ^ 20, result.stdout)
    end
  end)
end)
