---Quaternions, as (x, y, z, w), and 4x4 transforms. A quaternion of any length but zero stands for the rotation of its
---direction.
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

---The turn by `angle` radians about `axis`, counter-clockwise as seen from its tip. The axis may have any length.
---@param axis mc.Operand
---@param angle mc.Operand
---@return mc.Array
function quat.from_axis_angle(axis, angle, ...) return plain("quat.from_axis_angle", ..., axis, angle) end

---The turn about `w` by its length in radians. Unlike an axis and an angle, it is smooth through no turn at all.
---@param w mc.Operand
---@return mc.Array
function quat.from_rotation_vector(w, ...) return plain("quat.from_rotation_vector", ..., w) end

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
