-- Chunks that are meshed apart agree, bit for bit, on the vertices that they share.
local Random = require "spec.support.random"
local devices = require "spec.support.devices"
local mc = require "mooncube"

devices.each(function(device)
  local function rows_of(mesh)
    local bytes, rows = mesh.vertices:tobytes(), {}
    for at = 1, #bytes, 12 do rows[bytes:sub(at, at + 11)] = true end
    return rows
  end

  -- `plane` holds the samples that both chunks have. Each edge that is crossed in it gives a shared vertex.
  local function assert_meet(first, second, plane, level, what)
    local inside = plane:ge(level)
    local expected = inside:slice({ 1, -2 }):ne(inside:slice({ 2, -1 })):sum():item()
      + inside:slice({}, { 1, -2 }):ne(inside:slice({}, { 2, -1 })):sum():item()
    assert.is_true(expected > 20, what)
    local others, shared = rows_of(second:marching_cubes(level)), 0
    for row in pairs(rows_of(first:marching_cubes(level))) do shared = shared + (others[row] and 1 or 0) end
    assert.equal(tonumber(expected), shared, what)
  end

  -- Many samples lie on the level 0, where the margin decides.
  local function terraces(spacing)
    return function(x, y, z) return mc.floor(2 * mc.sin((x + 2 * y) / spacing) + mc.cos(z / spacing)) end
  end

  local function assert_sampled_meet(seam, spacing, count, corner, dtype)
    local function chunk(from, to)
      local length = (count - 1) * spacing
      return mc.sample(terraces(spacing), {
        shape = count, min = { from, corner, corner }, max = { to, corner + length, corner + length },
        dtype = dtype, device = device,
      })
    end
    local first, second = chunk(seam - (count - 1) * spacing, seam), chunk(seam, seam + (count - 1) * spacing)
    assert_meet(first, second, second.data:slice(1), 0, ("at %s, by %s"):format(seam, spacing))
  end

  describe("chunks", function()
    it("of a formula meet, at any distance and spacing", function()
      assert_sampled_meet(8160, 1, 33, 0, "float32")
      for _, spacing in ipairs({ 1, 0.1, 0.3, 0.7, 1 / 3, 2.5e-4 }) do
        for _, steps in ipairs({ 0, 11, -8190, 8192, 65530, 400000 }) do
          assert_sampled_meet(steps * spacing, spacing, 12, steps % 3 * 5000 * spacing, "float64")
        end
      end
    end)

    it("with origins of their own meet at 0, which sums of decimals miss", function()
      local data = mc.random.integers({ 7, 9, 9 }, { seed = 1, min = -1, max = 1, device = device })
      assert.not_equal(0, 3 * 0.1 - 0.3)
      assert_meet(mc.volume(data:slice({ 1, 4 }), { spacing = 0.1, origin = { -0.3, 0, 0 } }),
        mc.volume(data:slice({ 4, 7 }), { spacing = 0.1 }), data:slice(4), 0)
    end)

    it("that are cropped from a turned volume meet, along any axis", function()
      for seed = 1, 24 do
        local random = Random.new(seed)
        local angle, step = random:pick({ 0, math.pi / 2, math.pi / 4, 0.3 }), random:pick({ 0.1, 0.7, 1.25 })
        local c, s, far = step * math.cos(angle), step * math.sin(angle), random:pick({ -5, 0, 8185, -32760 }) * step
        local data = mc.random.integers({ 11, 11, 11 }, { seed = seed, min = -1, max = 1, device = device })
        local scan = mc.volume(data, { affine = { { c, -s, 0, far }, { s, c, 0, 0 }, { 0, 0, -step, far } } })
        local function ranges(range)
          local all = { {}, {}, {} }
          all[seed % 3 + 1] = range
          return unpack(all)
        end
        assert_meet(scan:crop(ranges({ 1, 6 })), scan:crop(ranges({ 6, 11 })), data:slice(ranges(6)), 0, tostring(seed))
      end
    end)
  end)
end)
