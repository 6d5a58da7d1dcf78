---Lua's ways to swap two rows keep each in a variable meanwhile. Rows of a matrix are views, so that would lose one.
local decode = require "mooncube.core.bytecode"
local ir = require "mooncube.kernel.ir"
local scalars = require "mooncube.kernel.scalars"
local tables = require "mooncube.kernel.tables"
local views = require "mooncube.kernel.views"

local apply, plus = scalars.apply, scalars.plus

local swaps = {}

local OVERWRITTEN = "a row is a view, and this overwrites one before it has been read; keep it with mc.copy, as in "
  .. "m[1], m[2] = mc.copy(m[2]), mc.copy(m[1])"

---The operand that holds the value, in each instruction that can finish an assignment.
local SOURCES = { TSETV = "a", TSETS = "a", TSETB = "a", MOV = "d", USETV = "d" }

---@param view mc.kernel.View
---@param other any
---@return boolean whether it is a part of the same array or matrix, with no more axes
local function is_rival(view, other)
  return views.is_view(other) and other.array == view.array and other.variable == view.variable
    and #other.dimensions <= #view.dimensions
end

---@param view mc.kernel.View
---@param axis integer of its array or variable
---@return mc.kernel.Integer first
---@return mc.kernel.Integer last
local function reach(view, axis)
  local first, last = view.origin[axis], view.origin[axis]
  for _, dimension in ipairs(view.dimensions) do
    local length = dimension.axis == axis and scalars.times(plus(dimension.extent, -1), dimension.stride) or 0
    if dimension.stride < 0 then first = plus(first, length) else last = plus(last, length) end
  end
  return first, last
end

---@param view mc.kernel.View of a variable
---@return table<integer, true>
local function places(view)
  local taken = {}
  views.each(views.shape(view), function(offsets) taken[views.at(view, offsets).origin[1]] = true end)
  return taken
end

---@param a mc.kernel.View
---@param b mc.kernel.View
---@return mc.kernel.Scalar
local function are_apart(a, b)
  if a.variable and type(a.origin[1]) == "number" and type(b.origin[1]) == "number" then
    local taken = places(a)
    for place in pairs(places(b)) do
      if taken[place] then return false end
    end
    return true
  end
  local apart = false ---@type mc.kernel.Scalar
  for axis in ipairs(a.origin) do
    local a_first, a_last = reach(a, axis)
    local b_first, b_last = reach(b, axis)
    apart = apply("logical_or", apart, apply("logical_or", apply("lt", a_last, b_first), apply("lt", b_last, a_first)))
  end
  return apart
end

---@param a mc.kernel.View
---@param b mc.kernel.View
---@return boolean
local function are_alike(a, b)
  for axis, index in ipairs(a.origin) do
    if not scalars.are_alike(index, b.origin[axis]) then return false end
  end
  for n, dimension in ipairs(a.dimensions) do
    local other = b.dimensions[n]
    if not other or other.axis ~= dimension.axis or other.stride ~= dimension.stride then return false end
  end
  return true
end

---@param row mc.kernel.View
---@param waiting any a value that the same assignment has yet to put somewhere
---@param depth integer
local function spare(row, waiting, depth)
  for _, field in pairs(tables.is_made(waiting) and depth < tables.DEEPEST and ir.unit.state[waiting] or {}) do
    spare(row, field, depth + 1)
  end
  if not is_rival(row, waiting) then return end
  local apart = not are_alike(row, waiting) and are_apart(row, waiting)
  if apart == false then ir.refuse("%s", OVERWRITTEN) end
  scalars.check(apart, function() return OVERWRITTEN end)
end

---Call it before `row` is overwritten with `source`.
---@param frame mc.kernel.Frame
---@param row mc.kernel.View
---@param source any
function swaps.check(frame, row, source)
  if #row.dimensions == 0 then return end
  local state, prototype = ir.unit.state, frame.prototype
  -- Only straight code shares one state, as the three lines of a swap do.
  if is_rival(row, source) and source.overwritten_in == state then ir.refuse("%s", OVERWRITTEN) end
  if is_rival(row, source) and are_alike(row, source) then return end
  for pc = frame.instruction.pc + 1, #prototype.code do
    local slot = prototype.code[pc][SOURCES[prototype.code[pc].op]]
    if not slot or decode.local_name(prototype, slot, pc) then break end
    spare(row, state[frame.base + slot], 0)
  end
  for slot = 0, prototype.slots - 1 do
    local held = state[frame.base + slot]
    if is_rival(row, held) and are_alike(row, held) then held.overwritten_in = state end
  end
end

return swaps
