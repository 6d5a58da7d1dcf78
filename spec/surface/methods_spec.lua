-- What every method of marching cubes promises: its options, the same bytes everywhere, and chunks with a halo.
local Random = require "spec.support.random"
local devices = require "spec.support.devices"
local fields = require "spec.support.fields"
local files = require "spec.support.files"
local mc = require "mooncube"
local streams = require "spec.support.streams"
local topology = require "spec.support.answers.topology"

local function triangles(mesh) return topology.triangle_set(topology.read(mesh, mesh.index_base)) end

-- Each triangle's corners with their normals, as texts.
local function add_triangles(list, mesh)
  local plain = topology.read(mesh)
  for _, face in ipairs(plain.faces) do
    local words = {}
    for corner, vertex in ipairs(face) do
      local p, n = plain.vertices[vertex], plain.normals[vertex]
      words[corner] = ("%a %a %a %a %a %a"):format(p[1], p[2], p[3], n[1], n[2], n[3])
    end
    list[#list + 1] = table.concat(words, ", ")
  end
  table.sort(list)
  return list
end

local function part(x, y, z)
  return (mc.sqrt(x * x + y * y + z * z) - 0.8):maximum((0.6 * x + 0.3 * y + 0.7 * z):abs() - 0.4)
end

devices.each(function(device)
  for _, method in ipairs({ "trilinear", "dual" }) do
    describe(method, function()
      it("gives the same triangles for any type and layout, stored or lazy", function()
        local random, options = Random.new(1), { method = method, closed = true }
        local values = fields.new({ 4, 5, 6 }, "float64", function() return random:integer(0, 7) end)
        local expected = triangles(fields.array(values, device):marching_cubes(3.5, options))
        for n, dtype in ipairs({ unpack(fields.DTYPES, 2) }) do
          local layout = { order = fields.ORDERS[n % 6 + 1], flip = { n % 2 == 0, false, n % 3 == 0 } }
          local field = fields.array(fields.new(values.shape, dtype, values.at), device, layout)
          assert.equal(expected, triangles(field:marching_cubes(3.5, options)), dtype)
          if n % 4 == 0 then assert.equal(expected, triangles((field + 1):marching_cubes(4.5, options)), dtype) end
        end
        for _, scale in ipairs({ 2 ^ 1000, 2 ^ -1000 }) do
          local mesh = (fields.array(values, device) * scale):eval():marching_cubes(3.5 * scale, options)
          assert.is_true(mesh:is_closed() and mesh.vertices:isfinite():all())
          if method == "trilinear" then assert.equal(expected, triangles(mesh)) end
        end
      end)

      it("closes around NaN, infinities and a mask, with unit normals, also under a mirror", function()
        local noise = mc.random.normal({ 8, 7, 66 }, { seed = 2, device = device })
        noise = noise:gt(1.8):where(mc.nan, noise:lt(-1.8):where(noise * math.huge, noise)):eval()
        local mask = mc.random.uniform(noise.shape, { seed = 3, device = device }):gt(0.05)
        for _, inside in ipairs({ "above", "below" }) do
          local options = { method = method, closed = true, normals = true, mask = mask, inside = inside }
          local mesh = noise:marching_cubes(0, options)
          assert.is_nil(topology.manifold_defect(topology.read(mesh)))
          assert.near(0, (mc.length(mesh.normals) - 1):abs():max():item(), 1e-6)
          local mirror = { { -1, 0, 0, 0 }, { 0, 1, 0, 0 }, { 0, 0, 1, 0 }, { 0, 0, 0, 1 } }
          assert.near(mesh:volume(), mc.volume(noise, { affine = mirror }):marching_cubes(0, options):volume(), 0.1)
          assert.is_true(mesh:volume() > 0)
        end
      end)

      it("takes index_base, out and async", function()
        local noise = mc.random.uniform({ 8, 8, 8 }, { seed = 4, device = device })
        local expected = noise:marching_cubes(0.5, { method = method })
        local wide = noise:marching_cubes(0.5, { method = method, index_base = 2 ^ 40 })
        assert.is_true((wide.faces - (2 ^ 40 - 1)):eq(expected.faces):all())
        local job = noise:marching_cubes(0.5, { method = method, async = true })
        assert.is_nil(topology.difference(expected, job:wait()))
        local out = noise:marching_cubes(0.5, { method = method, closed = true })
        assert.is_nil(topology.difference(expected, noise:marching_cubes(0.5, { method = method, out = out })))
        assert.equal(0, #noise:marching_cubes(2, { method = method }).faces)
        assert.equal(0, #noise:slice({ 1, 1 }):marching_cubes(0.5, { method = method }).faces)
      end)

      it("gives the same bytes with a mask of ones, which takes the general way", function()
        local noise = mc.random.normal({ 12, 14, 140 }, { seed = 6, dtype = "float32", device = device })
        local smooth = mc.sample(part, { shape = noise.shape, min = -1, max = 1, dtype = "float32", device = device })
        local rough = (smooth.data + 0.03 * noise):eval()
        local spiked = mc.where(noise:lt(2.5), rough, mc.inf):eval()
        for _, field in ipairs({ rough, (rough * 50):astype("int8"):eval(), spiked }) do
          local options = { method = method }
          local made = field:marching_cubes(0, options)
          assert.is_true(#made.faces > 1000)
          options.mask = mc.ones(field.shape, { dtype = "bool", device = device })
          assert.is_nil(topology.difference(made, field:marching_cubes(0, options)))
        end
      end)

      it("gives the bytes of one thread of the CPU", function()
        local function meshes(where, threads)
          local before, options = mc.set_threads(threads), { method = method, normals = true }
          local noise = mc.random.uniform({ 50, 40, 70 }, { seed = 5, dtype = "float32", device = "cpu" }):to(where)
          local formula = mc.sample(part, { shape = 70, min = -1, max = 1, dtype = "float32", device = where })
          local made = { noise:marching_cubes(0.5, options), formula:marching_cubes(0, options) }
          mc.set_threads(before)
          return made
        end
        local expected = meshes("cpu", 1)
        for n, mesh in ipairs(meshes(device, 3)) do assert.is_nil(topology.difference(expected[n], mesh)) end
      end)

      it("streams a formula, and takes fewer planes of a dense surface to stay within a limit", function()
        local folder = files.temp_dir()
        finally(function() files.remove(folder) end)
        local function compare(field, level, options)
          field:marching_cubes(level, { method = method }):save(folder .. "/whole.ply")
          collectgarbage()
          require("mooncube.core.native").C.mc_reset_peak()
          local before = mc.stats().live_bytes
          mc.mesh_to_file(field, level, folder .. "/streamed.ply", options)
          assert.is_true(mc.stats().peak_bytes - before <= options.max_memory)
          streams.assert_same_file(folder .. "/whole.ply", folder .. "/streamed.ply")
        end
        local limit = { method = method, max_memory = 8 * 2 ^ 20 }
        compare(mc.random.uniform({ 40, 40, 60 }, { seed = 6, device = device }):eval(), 0.5, limit)
        local wide = mc.random.uniform({ 4, 200, 200 }, { seed = 6, dtype = "float32", device = device }):eval()
        limit.max_memory = 12 * 2 ^ 20
        assert.error_matches(function() mc.mesh_to_file(wide, 0.5, folder .. "/none.ply", limit) end, "too dense")
        limit.slab_planes = 3
        compare(mc.sample(part, { shape = 40, min = -1, max = 1, device = device }), 0, limit)
      end)
    end)
  end

  it("makes chunks with a halo into exactly the mesh of the whole, normals too", function()
    local noise = mc.random.uniform({ 11, 10, 70 }, { seed = 7, device = device }):eval()
    noise:set(6, 5, 64, mc.nan)
    local function stored(x, y, z)
      return mc.volume(noise:slice(x, y, z), { origin = { x[1] / 4, y[1] / 4, z[1] / 4 }, spacing = 0.25 })
    end
    local function formula(x, y, z)
      return mc.sample(function(u, v, w) return part(u - 1.4, v - 1.3, w - 16) + 0.5 end, {
        shape = { x[2] - x[1] + 1, y[2] - y[1] + 1, z[2] - z[1] + 1 }, device = device,
        min = { x[1] / 4, y[1] / 4, z[1] / 4 }, max = { x[2] / 4, y[2] / 4, z[2] / 4 },
      })
    end
    for n, case in ipairs({
      { "classic", 1, stored }, { "trilinear", 1, stored }, { "dual", 2, stored }, { "dual", 2, formula },
    }) do
      local method, halo, chunk = unpack(case)
      local options, joined = { method = method, halo = halo, normals = true, closed = n % 2 == 0 }, {}
      local function halves(seam, last) return ipairs({ { 1, seam + halo }, { seam - halo, last } }) end
      for _, x in halves(6, 11) do
        for _, y in halves(5, 10) do
          for _, z in halves(64, 70) do add_triangles(joined, chunk(x, y, z):marching_cubes(0.5, options)) end
        end
      end
      local whole = add_triangles({}, chunk({ 1, 11 }, { 1, 10 }, { 1, 70 }):marching_cubes(0.5, options))
      assert.is_true(#whole > 100)
      assert(table.concat(whole, "\n") == table.concat(joined, "\n"), "case " .. n)
    end
  end)

  it("leaves the halo's cells out, and refuses a halo that cannot serve", function()
    local noise = mc.random.uniform({ 8, 8, 8 }, { seed = 8, device = device }):eval()
    local inner = mc.volume(noise:slice({ 3, 6 }, { 3, 6 }, { 3, 6 }), { origin = 2 })
    assert.equal(triangles(inner:marching_cubes(0.5)), triangles(noise:marching_cubes(0.5, { halo = 2 })))
    for problem, options in pairs({
      ["a halo of 4 leaves no cell"] = { halo = 4 }, ["halo must be at least 0"] = { halo = -1 },
      ["needs a halo of at least 2"] = { halo = 1, method = "dual" }, ["unknown method"] = { method = "sharp" },
    }) do
      assert.error_matches(function() noise:marching_cubes(0.5, options) end, problem)
    end
  end)
end)
