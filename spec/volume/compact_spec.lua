-- Compact volumes, against the plain ones that they are made from.
local Random = require "spec.support.random"
local devices = require "spec.support.devices"
local fails = require "spec.support.fails"
local files = require "spec.support.files"
local gradients = require "spec.support.gradients"
local mc = require "mooncube"
local pruning = require "spec.support.pruning"
local topology = require "spec.support.answers.topology"

local DTYPES = { "bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64", "float16", "float32",
  "float64" }
local SIGNALLING_NANS = { ["16"] = 0x7c01, ["32"] = 0x7f800001, ["64"] = 0x7ff0000000000001LL }
local BELOW = { inside = "below" }

local function same_bits(expected, got)
  assert.same({ expected.dtype, expected.shape }, { got.dtype, got.shape })
  assert.is_true(expected:tobytes() == got:tobytes())
end

local function live_bytes()
  mc.release_memory()
  return mc.stats().live_bytes
end

devices.each(function(device)
  local function band(shape, radius)
    return mc.sample(function(...) return mc.sdf.sphere({ ... }, radius, { 20, 22, 19 }):clamp(-1.5, 1.5) end,
      { shape = shape, dtype = "float32", device = device })
  end

  -- Boxes of one random bit pattern each, and a few single samples.
  local function patchwork(random, dtype)
    local shape = { random:integer(1, 30), random:integer(1, 30), random:integer(1, 30) }
    local width = dtype:match("%d+") or "8"
    local bits = mc.zeros(shape, { dtype = "int" .. width, device = "cpu" })
    -- As floats, these are -0 and a signalling NaN.
    local patterns = { -2 ^ (width - 1), SIGNALLING_NANS[width] }
    for n = 1, 6 do
      local ranges = {}
      for axis, extent in ipairs(shape) do
        local first = random:integer(1, extent)
        ranges[axis] = n <= 3 and { first, extent } or { first, first }
      end
      bits:slice(unpack(ranges)):assign(patterns[n % 3] or random:integer(-100, 100))
    end
    local data = dtype == "bool" and bits:gt(0):eval() or bits:bitcast(dtype)
    return mc.volume(data:to(device):permute(random:pick({ { 1, 2, 3 }, { 3, 2, 1 }, { 2, 3, 1 } })))
  end

  describe("a compact volume", function()
    for seed, dtype in ipairs(DTYPES) do
      it("has the bits of " .. dtype, function()
        local random = Random.new(seed)
        for _ = 1, 4 do
          local plain = patchwork(random, dtype)
          local compact = plain:compact()
          same_bits(plain.data, compact.data)
          same_bits(plain.data, compact:to("cpu"):to(device).data)
          local nearest = { spacing = 0.7, nearest = true }
          local picked, got = plain:resample(nearest).data, compact:resample(nearest).data
          assert.is_true(picked:eq(got):logical_or(picked:isnan():logical_and(got:isnan())):all())
        end
      end)
    end

    it("keeps its place and labels, and is made by a job too", function()
      local plain = mc.volume(band(20, 9).data, { spacing = { 1, 2, 3 }, origin = 4, frame = "LPS", unit = "mm" })
      plain.labels = { { name = "ball", index = 1, value = 1 } }
      local compact = mc.compact(plain, { async = true }):wait()
      assert.same({ plain.affine, "LPS", "mm", plain.labels },
        { compact.affine, compact.frame, compact.unit, compact.labels })
      same_bits(plain.data, compact.data)
    end)

    it("is made of a lazy band, in several tiles, in memory that follows its surface", function()
      local side = device == "cpu" and 272 or 544
      local lazy, before = band(side, 100), live_bytes()
      mc.stats({ reset_peak = true })
      local compact = lazy:compact()
      assert.is_true(mc.stats().peak_bytes - before < lazy.data.size) -- a quarter of its float32
      local shell_of_blocks = math.pi / 2 * 100 ^ 2 * 1.7 * 20 * 4 -- an octant and its rims, 20 samples thick
      assert.is_true(live_bytes() - before < shell_of_blocks + side ^ 3 / 64)
      assert.is_true(compact.data:eq(lazy.data):all())
    end)

    local points = mc.random.uniform({ 200, 3 }, { seed = 1, min = -2, max = 42, device = device })
    local function mesh_of(mesh) return mc.concat({ mesh.vertices, mesh.faces:astype("float32") }) end
    local function turned(v) return mc.volume(v:crop({ 38, 3, -1 }, { 2, -1, 2 }).data:permute({ 2, 3, 1 })) end
    local function in_a_file(name, write)
      local path = files.temp_dir() .. "/" .. name
      write(path)
      local bytes = files.read(path)
      return mc.from_string(bytes, { #bytes }, { dtype = "uint8" })
    end
    local probe = mc.kernel(function(v, out)
      local p = points[mc.tid()]
      out[mc.tid()] = v:at(p, { outside = 0 }) + v:gradient_at(p, { outside = 0 }):sum()
        + v:at(p, { nearest = true, outside = 0 })
    end)
    local function probed(v)
      local out = mc.zeros({ #points }, { device = device })
      probe:launch(#points, v, out)
      return out
    end

    local USES = {
      ["expressions, again and again"] = function(v)
        for _ = 1, 6 do (v.data * 2):eval() end
        return v.data:abs() + v.data:flip(2)
      end,
      ["a long stencil"] = function(v)
        local total = 0
        for n = 1, 40 do total = total + v.data:slice({ n, n + 9 }):sin() * n end
        return total
      end,
      reductions = function(v) return mc.concat({ v.data:sum(1), v.data:max(1), v.data:std(1) }) end,
      reshaping = function(v) return v.data:flatten() + (v.data * 2):flatten() end,
      ["one sample"] = function(v) return mc.array({ v.data:get(20, 22, 10), v.data[3][4][5], v:at(20, 22, 9.5) }) end,
      ["taking and sorting"] = function(v) return v.data:take({ 20, 3 }, 2) + v.data:median() end,
      products = function(v) return v.data[20]:matmul(v.data[21]:transpose()) end,
      eval = function(v) return v.data:eval():eval({ async = true }):wait() end,
      at = function(v) return mc.concat({ v:at(points, { outside = 0 }), turned(v):at(points, { outside = 0 }) }) end,
      gradient_at = function(v) return turned(v):gradient_at(points, { outside = 0 }) end,
      resample = function(v) return turned(v):resample({ spacing = 1.7 }).data end,
      smooth = function(v) return v:smooth(1).data end,
      level = function(v) return mc.array({ v:otsu(), v:level("auto") }) end,
      save = function(v) return in_a_file("band.nii", function(path) v:save(path) end) end,
      marching_cubes = function(v)
        return mesh_of(turned(v):marching_cubes(0, { closed = true, mask = turned(v).data }))
      end,
      ["a job"] = function(v) return mesh_of(v:marching_cubes(0.2, { async = true }):wait()) end,
      mesh_to_file = function(v)
        return in_a_file("band.ply", function(path) mc.mesh_to_file(v, 0, path, BELOW) end)
      end,
      label_meshes = function(v) return mesh_of(mc.label_meshes(v.data:lt(0))[1]) end,
      ["kernels #nosanitize"] = function(v) return mc.concat({ probed(v), probed(turned(v)) }) end,
      ["a kernel's indexing #nosanitize"] = function(v)
        local out = mc.zeros({ 40 }, { device = device })
        mc.kernel(function(data) out[mc.tid()] = data[mc.tid()][20][18] end):launch(40, v.data:flip(2))
        return out
      end,
      gradients = function(v) return mc.grad(function(p) return v:at(p, { outside = 0 }):sum() end)(points) end,
    }
    for name, use in pairs(USES) do
      it("stays compact through " .. name, function()
        local plain = band({ 70, 61, 53 }, 9)
        local compact = plain:compact()
        plain.data:eval()
        local expected = use(plain):eval()
        local before = live_bytes()
        same_bits(expected, use(compact))
        assert.is_true(live_bytes() - before < 2 ^ 14)
      end)
    end

    it("has the bits of a formula that is constant in most places", function()
      local function ball(x, y, z) return mc.sdf.sphere({ x, y, z }, 20, { 30, 140, 25 }) end
      for dtype, formula in pairs({
        float32 = function(...) return ball(...):abs():lt(2):where(ball(...), mc.nan) end,
        float64 = function(...) return -ball(...):minimum(0) end,
        float16 = function(x, y, z) return ball(x, y, z):clamp(-2, 2):minimum(150.5 - z + x) end,
        int8 = function(...) return ball(...):clamp(-3, 3) end,
      }) do
        local function make()
          return mc.volume(mc.sample(formula, { shape = { 67, 170, 131 }, device = device }).data:astype(dtype)
            :permute({ 3, 1, 2 }))
        end
        same_bits(make().data:eval(), make():compact().data)
      end
    end)

    it("computes only near the surface of a narrow band #nosanitize", function()
      local field = band(1024, 9)
      local before = mc.stats().launches
      local compact = field:compact()
      assert.is_true(device ~= "cpu" or mc.stats().launches - before < 200)
      assert.same({ -1.5, 1, 1.5 }, { compact:at(20, 22, 19), compact:at(30, 22, 19), compact:at(900, 1023, 500) })
    end)

    it("is meshed without its constant blocks", function()
      for _, dtype in ipairs({ "float32", "float64", "int8" }) do
        local distances = band({ 100, 90, 120 }, 9).data
        local plain = mc.volume(distances:astype(dtype):eval())
        if dtype ~= "int8" then plain:crop({ 65, -1 }).data:assign(mc.nan) end
        local compact = plain:compact()
        pruning.force(0)
        finally(pruning.force)
        local mesh, bricks = pruning.count_bricks(mc.marching_cubes, compact, 0.5, { normals = true })
        assert.is_nil(topology.difference(plain:marching_cubes(0.5, { normals = true }), mesh))
        assert.is_true(bricks > 0 and bricks < plain.data.size / 512 / 3, bricks)
      end
    end)

    it("passes gradients on", function()
      gradients.check(function(data) return mc.volume(data):compact():at(points:slice({ 1, 5 }) / 42) end,
        mc.random.uniform({ 2, 2, 2 }, { seed = 2, device = device }))
    end)

    it("refuses writes, which a copy takes", function()
      local compact = band(20, 9):compact()
      fails("is compact, and so read-only", compact.data.set, compact.data, 1, 1, 1, 0)
      fails("is compact, and so read-only", mc.assign, compact:crop({ 2, 3 }).data, 0)
      assert.same({ 7, 1.5 }, { compact.data:copy():set(1, 1, 1, 7):get(1, 1, 1), compact.data:get(1, 1, 1) })
    end)

    it("refuses an axis that is empty or too long", function()
      for _, extent in ipairs({ 0, 2 ^ 21 }) do
        fails("each axis needs from 1 to 2097151 samples", mc.compact, mc.volume(mc.zeros({ 9, extent, 9 })))
      end
    end)
  end)
end)

describe("a compact volume", function()
  it("gives the address of plain samples", function()
    local compact = mc.sample(function(x) return x end, { shape = 9, device = "cpu" }):compact()
    assert.equal(8, require("ffi").cast("const double *", compact.data:pointer())[9 ^ 3 - 1])
  end)
end)
