local Random = require "spec.support.random"
local devices = require "spec.support.devices"
local matrices = require "spec.support.matrices"
local mc = require "mooncube"

local list, product, transpose, quat = matrices.list, matrices.product, matrices.transpose, mc.quat
local COUNT = 37

local function unit(v) return matrices.scaled({ v }, (v[1] ^ 2 + v[2] ^ 2 + v[3] ^ 2) ^ -0.5)[1] end

local function quaternion(axis, angle)
  local q = matrices.scaled({ unit(axis) }, math.sin(angle / 2))[1]
  q[4] = math.cos(angle / 2)
  return q
end

local function rodrigues(axis, angle)
  local x, y, z = unpack(unit(axis))
  local skew = { { 0, -z, y }, { z, 0, -x }, { -y, x, 0 } }
  local square = product(skew, skew)
  return matrices.build(3, 3, function(i, j)
    return (i == j and 1 or 0) + math.sin(angle) * skew[i][j] + (1 - math.cos(angle)) * square[i][j]
  end)
end

local function apply(matrix, v) return transpose(product(matrix, transpose({ v })))[1] end

local random = Random.new(11)
local axes, points = matrices.random(random, COUNT, 3), matrices.random(random, COUNT, 3)
local angles = list(COUNT, function(i) return ({ 0, 1e-9 })[i] or random:uniform(-3, 3) end)
local turns = list(COUNT, function(i) return quaternion(axes[i], angles[i]) end)
local rotations = list(COUNT, function(i) return rodrigues(axes[i], angles[i]) end)

devices.each(function(device)
  for dtype, epsilon in pairs(matrices.EPSILON) do
    describe("in " .. dtype, function()
      local function array(nested) return (matrices.array(nested, dtype, device)) end
      local function check(expected, got)
        assert.equal(dtype, got.dtype)
        if type(expected) == "function" then expected = list(COUNT, expected) end
        matrices.assert_near(expected, got:totable(), 8 * epsilon)
      end

      it("converts among axes, quaternions and matrices", function()
        check(turns, quat.from_axis_angle(array(axes), array(angles)))
        local vectors = mc.normalize(axes):to(device) * mc.array(angles, { device = device }):unsqueeze(-1)
        check(turns, quat.from_rotation_vector(vectors:astype(dtype)))
        check({ 0, 0, 0, 1 }, quat.from_rotation_vector(array({ 0, 0, 0 })))
        check(rotations, quat.to_matrix(array(turns)))
        check(rotations, quat.to_matrix(array(matrices.scaled(turns, -4))))
        check(turns, quat.from_matrix(array(rotations)))
        local half_turns = list(COUNT, function(i) return rodrigues(matrices.identity(3)[i] or axes[i], math.pi) end)
        check(half_turns, quat.to_matrix(quat.from_matrix(array(half_turns))))
      end)

      it("rotates, multiplies and inverts", function()
        local q, backwards = array(turns), array(list(COUNT, function(i) return turns[COUNT + 1 - i] end))
        local long = array(matrices.scaled(turns, 2))
        check(function(i) return apply(rotations[i], points[i]) end, quat.rotate(long, array(points)))
        check(function(i) return product(rotations[i], rotations[COUNT + 1 - i]) end,
          quat.to_matrix(quat.mul(q, backwards)))
        check(function() return { 0, 0, 0, 1 } end, quat.mul(long, quat.inverse(long)))
      end)

      it("interpolates along the shorter arc, also between equal turns", function()
        local from = array(list(COUNT, function(i) return quaternion(axes[i], 0.5) end))
        local to = list(COUNT, function(i) return quaternion(axes[i], 0.5 + angles[i]) end)
        for _, sign in ipairs({ 1, -1 }) do
          local between = quat.slerp(from, array(matrices.scaled(to, sign)), 0.25)
          check(function(i) return quaternion(axes[i], 0.5 + angles[i] / 4) end, between)
        end
      end)

      it("composes transforms that scale, turn and then move", function()
        local scale = { 2, 1, -0.5 }
        local function linear(i) return product(rotations[i], matrices.diagonal(scale)) end
        local function whole(i)
          return matrices.build(4, 4, function(row, column)
            if row == 4 then return column == 4 and 1 or 0 end
            return linear(i)[row][column] or axes[i][row]
          end)
        end
        local m = mc.compose(array(axes), array(turns), scale)
        check(whole, m)
        check(function(i) return apply(linear(i), points[i]) end, m:transform_vector(array(points)))
        check(function(i)
          return { unpack(apply(whole(i), { points[i][1], points[i][2], points[i][3], 1 }), 1, 3) }
        end, m:transform_point(array(points)))
        check(matrices.identity(4), mc.compose(array({ 0, 0, 0 }), { 0, 0, 0, 1 }))
        check(matrices.diagonal({ 3, 3, 3, 1 }), mc.compose(array({ 0, 0, 0 }), { 0, 0, 0, 1 }, 3))
      end)
    end)
  end
end)
