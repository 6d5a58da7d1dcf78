---Quaternions, as (x, y, z, w), and 4x4 transforms. A quaternion of any length but zero stands for the rotation of its
---direction.
local check = require "mooncube.core.check"
local create = require "mooncube.array.create"
local errors = require "mooncube.core.errors"
local handle = require "mooncube.core.handle"
local routine = require "mooncube.matrix.routine"

local methods, plain = handle.methods, routine.plain

---Points moved by 4x4 matrices, with no perspective divide.
---@param m mc.Operand
---@param p mc.Operand
---@return mc.Array
function methods.transform_point(m, p, ...) return plain("transform_point", ..., m, p) end

---Directions moved by 4x4 matrices, whose translation they ignore.
---@param m mc.Operand
---@param v mc.Operand
---@return mc.Array
function methods.transform_vector(m, v, ...) return plain("transform_vector", ..., m, v) end

---The 4x4 matrix that scales, then rotates, then moves to `position`.
---@param position mc.Operand
---@param rotation mc.Operand a quaternion
---@param scale? mc.Operand one for each axis, or one number; 1 by default
---@return mc.Array
function methods.compose(position, rotation, scale, ...)
  position, rotation, scale = routine.operands("compose", position, rotation, type(scale) == "nil" and 1 or scale)
  return plain("compose", ..., position, rotation, scale.ndim == 0 and scale:broadcast({ 3 }) or scale)
end

local quat = {}

local NO_TURN, KERNEL_OPTIONS = { 0, 0, 0, 1 }, check.names("dtype")

---No turn at all: (0, 0, 0, 1).
---@param options? mc.MakeOptions
---@return mc.Array
function quat.identity(options)
  if not routine.tracer then return create.convert("quat.identity", NO_TURN, options) end
  local dtype = check.options("quat.identity", options, KERNEL_OPTIONS).dtype
  return routine.tracer.constant(nil, NO_TURN, dtype or "number")
end

---The turn by `angle` radians about `axis`, counter-clockwise as seen from its tip. The axis may have any length.
---@param axis mc.Operand
---@param angle mc.Operand
---@return mc.Array
function quat.from_axis_angle(axis, angle, ...) return plain("quat.from_axis_angle", ..., axis, angle) end

---The turn about `w` by its length in radians. Unlike an axis and an angle, it is smooth through no turn at all.
---@param w mc.Operand
---@return mc.Array
function quat.from_rotation_vector(w, ...) return plain("quat.from_rotation_vector", ..., w) end

local AXES = { x = { 1, 0, 0 }, y = { 0, 1, 0 }, z = { 0, 0, 1 } }

---Turns by `angles`, one after another, about the axes that `order` names. Small letters are the fixed axes, so the
---default, `"xyz"`, is roll, pitch and yaw. Capitals are the body's axes, which turn with it.
---@param angles mc.Operand one for each letter, along the last axis
---@param order? string one to three letters
---@return mc.Array
function quat.from_euler(angles, order, ...)
  local name = "quat.from_euler"
  check.no_more(name, ..., "the angles go in one list, before the order")
  if type(angles) == "string" then errors.raise(name, "the angles go before the order") end
  order = check.text(name, "the order", type(order) == "nil" and "xyz" or order)
  local is_fixed, axes = order:find("^[xyz]+$"), {}
  if #order > 3 or not (is_fixed or order:find("^[XYZ]+$")) or order:find("(.)%1") then
    errors.raise(name, 'the order must be up to three of "xyz" or of "XYZ", with no letter twice in a row, got %s',
      errors.show(order))
  end
  for letter in order:lower():gmatch(".") do axes[#axes + 1] = AXES[letter] end
  local lines, turned_by = routine.operands(name, axes, angles)
  local shape = turned_by.shape
  if (shape[#shape] or 1) ~= #order then
    errors.raise(name, 'expected shape {..., %d} for "%s", got {%s}', #order, order, table.concat(shape, ", "))
  end
  local turns = routine.run(name, "quat_from_axis_angle", nil, lines, turned_by)
  local q = turns:block(1, 1, 1, 4)
  for n = 2, #order do
    local turn = turns:block(n, 1, 1, 4)
    q = is_fixed and quat.mul(turn, q) or quat.mul(q, turn)
  end
  return q:squeeze(-2)
end

---The unit axis of the turn, and its angle from 0 to pi. No turn at all is about the x axis.
---@param q mc.Operand
---@return mc.Array axis
---@return mc.Array angle
function quat.to_axis_angle(q, ...) return plain("quat.to_axis_angle", ..., q) end

---The unit quaternion of a 3x3 rotation matrix, with w not negative.
---@param m mc.Operand
---@return mc.Array
function quat.from_matrix(m, ...) return plain("quat.from_matrix", ..., m) end

---The 3x3 rotation matrix.
---@param q mc.Operand
---@return mc.Array
function quat.to_matrix(q, ...) return plain("quat.to_matrix", ..., q) end

---The product: the turn `b`, then the turn `a`.
---@param a mc.Operand
---@param b mc.Operand
---@return mc.Array
function quat.mul(a, b, ...) return plain("quat.mul", ..., a, b) end

---The opposite turn: `mul(q, inverse(q))` is (0, 0, 0, 1).
---@param q mc.Operand
---@return mc.Array
function quat.inverse(q, ...) return plain("quat.inverse", ..., q) end

---The vectors, turned.
---@param q mc.Operand
---@param v mc.Operand
---@return mc.Array
function quat.rotate(q, v, ...) return plain("quat.rotate", ..., q, v) end

---The unit quaternion at the fraction `t` of the shorter arc from `a` to `b`.
---@param a mc.Operand
---@param b mc.Operand
---@param t mc.Operand
---@return mc.Array
function quat.slerp(a, b, t, ...) return plain("quat.slerp", ..., a, b, t) end

setmetatable(quat, { __index = function(_, name) errors.unknown("quat", "function", name, quat) end })

return { api = { quat = quat } }
