---Gradients of quaternions and 4x4 transforms. A number of one problem is kept as a vector of one element.
local algebra = require "mooncube.gradient.matrices.algebra"
local doubts = require "mooncube.gradient.doubts"
local guards = require "mooncube.gradient.matrices.guards"
local routine = require "mooncube.matrix.routine"

local run, part, inner, through_direction = algebra.run, algebra.part, algebra.inner, algebra.through_direction

---@type table<string, mc.Rule>
local rules = {}

---@param q mc.Array
---@return mc.Array
local function xyz(q) return part(q, -1, 1, 3) end

---@param m mc.Array
---@return mc.Array # the top left 3x3
local function corner(m) return part(xyz(m), -2, 1, 3) end

---@param v mc.Array of three elements
---@param w number
---@return mc.Array
local function extend(v, w)
  local shape = v.shape
  shape[#shape] = 1
  return routine.concat({ v, routine.constant(v, w):broadcast(shape) }, -1)
end

---@param q mc.Array
---@return mc.Array
local function conjugate(q) return q * routine.constant(q, { -1, -1, -1, 1 }) end

---The gradient of `q` from that of a further small turn about each axis.
---@param torque mc.Array
---@param q mc.Array
---@return mc.Array
local function from_torque(torque, q) return run("quat_mul", extend(torque, 0), q * (2 / inner(q, q))) end

---@param g mc.Array of `turned`
---@param turned mc.Array a matrix whose columns `q` has turned
---@param q mc.Array
---@return mc.Array
local function through_columns(g, turned, q) return from_torque(turned:transpose():cross(g:transpose()):sum(-2), q) end

for name, w in pairs({ transform_point = 1, transform_vector = 0 }) do
  rules[name] = function(g, x, _, wanted)
    local m, of_m = x[1], nil
    if wanted[1] then
      of_m = guards.times_transpose(extend(g[1], 0):unsqueeze(-1), extend(x[2], w):unsqueeze(-1), m)
    end
    return { of_m, wanted[2] and g[1]:vecmat(corner(m)) }
  end
end

function rules.compose(g, x, y, wanted)
  local of_corner = corner(g[1])
  return {
    wanted[1] and xyz(part(g[1], -1, 4):squeeze(-1)),
    wanted[2] and through_columns(of_corner, corner(y[1]), x[2]),
    wanted[3] and (of_corner * run("quat_to_matrix", x[2])):sum(-2),
  }
end

function rules.quat_to_matrix(g, x, y) return { through_columns(g[1], y[1], x[1]) } end

function rules.quat_rotate(g, x, y, wanted)
  return { wanted[1] and from_torque(y[1]:cross(g[1]), x[1]), wanted[2] and run("quat_rotate", conjugate(x[1]), g[1]) }
end

function rules.quat_mul(g, x, _, wanted)
  return { wanted[1] and run("quat_mul", g[1], conjugate(x[2])), wanted[2] and run("quat_mul", conjugate(x[1]), g[1]) }
end

function rules.quat_inverse(g, _, y)
  local back = conjugate(y[1])
  return { -run("quat_mul", run("quat_mul", back, g[1]), back) }
end

function rules.quat_from_axis_angle(g, x, _, wanted)
  local half, direction, of_vector = x[2]:unsqueeze(-1) / 2, x[1]:normalize(), xyz(g[1])
  local sine = half:sin()
  -- An axis that is still zero after a sample's step does not depend on the arguments.
  if wanted[1] and (routine.tracer or not doubts.sample) then
    doubts.note(doubts.CAUSES.quat_from_axis_angle, x[1]:eq(0):all(-1, { keepdims = true }):logical_and(half:eq(0)))
  end
  return {
    wanted[1] and through_direction(of_vector * sine, x[1], direction),
    wanted[2] and ((inner(direction, of_vector) * half:cos() - part(g[1], -1, 4) * sine) / 2):squeeze(-1),
  }
end

function rules.quat_to_axis_angle(g, x, y)
  local v, w, axis = xyz(x[1]), part(x[1], -1, 4), y[1]
  local sine, sign, square = v:length():unsqueeze(-1), w:sign(), inner(x[1], x[1])
  -- What is still no turn after a sample's step does not depend on the arguments.
  if routine.tracer or not doubts.sample then doubts.note(doubts.CAUSES.quat_to_axis_angle, sine:eq(0)) end
  local of_angle = g[2] and 2 * g[2]:unsqueeze(-1) / square or 0 * w
  local of_v = axis * (of_angle * w)
  if g[1] then of_v = of_v + sign * through_direction(g[1], v, axis) end
  return { routine.concat({ of_v, -of_angle * sine * sign }, -1) }
end

---The result is the direction of one row of a 4x4 matrix that is linear in `m`. This picks the same row.
function rules.quat_from_matrix(g, x, y)
  local diagonal, q = x[1]:get_diag(), y[1]
  local trace = part(diagonal, -1, 1) + part(diagonal, -1, 2) + part(diagonal, -1, 3)
  local largest, chosen = 1 + trace, routine.constant(q, { 0, 0, 0, 1 })
  for i, row in ipairs({ { 1, 0, 0, 0 }, { 0, 1, 0, 0 }, { 0, 0, 1, 0 } }) do
    local entry = 1 + 2 * part(diagonal, -1, i) - trace
    local is_larger = entry:gt(largest)
    largest, chosen = is_larger:where(entry, largest), is_larger:where(routine.constant(q, row), chosen)
  end
  local of_row = (g[1] - q * inner(q, g[1])) * (inner(chosen, q) / largest)
  local e, e_w, h, h_w = xyz(chosen), part(chosen, -1, 4), xyz(of_row), part(of_row, -1, 4)
  local of_trace = algebra.diagonal(x[1]):where((e_w * h_w - inner(e, h)):unsqueeze(-1), 0)
  return { e:outer(h) + h:outer(e) + of_trace + (e * h_w + h * e_w):skew() }
end

---Two functions of an angle x, from its square, which stay smooth through zero.
---@param square mc.Array
---@return mc.Array sinc sin(x) / x
---@return mc.Array bend (sin(x) - x cos(x)) / x^3
local function even_functions(square)
  local is_small, angle = square:lt(0.01), square:sqrt()
  local sinc = angle:sin() / angle
  local near_sinc, near_bend = 1, 1 ---@type any, any
  for k = 8, 2, -2 do
    near_sinc, near_bend = 1 - square * near_sinc / (k * (k + 1)), 1 - square * near_bend / (k * (k + 3))
  end
  return is_small:where(near_sinc, sinc), is_small:where(near_bend / 3, (sinc - angle:cos()) / square)
end

function rules.quat_from_rotation_vector(g, x)
  local w, of_vector = x[1], xyz(g[1])
  local sinc, bend = even_functions(inner(w, w) / 4)
  return { of_vector * (sinc / 2) - w * (inner(w, of_vector) * bend / 8 + part(g[1], -1, 4) * sinc / 4) }
end

---The square of the angle between two unit vectors.
---@param from mc.Array
---@param to mc.Array
---@return mc.Array
local function squared_angle(from, to)
  local gap = to - from
  local chord, angle = inner(gap, gap), 2 * gap:length():unsqueeze(-1):atan2((to + from):length():unsqueeze(-1))
  return chord:lt(1e-5):where(chord * (1 + chord * (1 / 12 + chord / 90)), angle * angle)
end

function rules.quat_slerp(g, x, _, wanted)
  local from, given, t = x[1]:normalize(), x[2]:normalize(), x[3]:unsqueeze(-1)
  local side = inner(from, given):sign()
  local to = given * side
  local square = squared_angle(from, to)
  local sinc, bend = even_functions(square)

  ---The weight sin(s x) / sin(x) of one end, and what goes through it to cos(x) and to s.
  local function weigh(s, ending)
    local along, own_sinc, own_bend = inner(g[1], ending) / sinc, even_functions(s * s * square)
    local of_cosine = along * s * (s * s * own_bend * sinc - bend * own_sinc) / (sinc * sinc)
    return s * own_sinc / sinc, of_cosine, along * (own_sinc - s * s * square * own_bend)
  end
  local from_weight, from_cosine, from_share = weigh(1 - t, from)
  local to_weight, to_cosine, to_share = weigh(t, to)
  local of_cosine = from_cosine + to_cosine
  return {
    wanted[1] and through_direction(g[1] * from_weight + to * of_cosine, x[1], from),
    wanted[2] and through_direction((g[1] * to_weight + from * of_cosine) * side, x[2], given),
    wanted[3] and (to_share - from_share):squeeze(-1),
  }
end

return rules
