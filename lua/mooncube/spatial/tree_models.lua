---What a tree has found, computed again by ordinary operations, whose derivatives are the query's. A vector is a list
---of three arrays or, in a kernel, of three numbers, so that one formula serves both.
local mc = require "mooncube.core.public"

local models = {}

---@alias mc.Triple any[]

---@param a mc.Triple
---@param b mc.Triple
---@return mc.Triple
local function minus(a, b) return { a[1] - b[1], a[2] - b[2], a[3] - b[3] } end

---@param a mc.Triple
---@param factor any
---@return mc.Triple
local function scaled(a, factor) return { a[1] * factor, a[2] * factor, a[3] * factor } end

---@param a mc.Triple
---@param b mc.Triple
---@return any
local function dot(a, b) return a[1] * b[1] + a[2] * b[2] + a[3] * b[3] end

---@param a mc.Triple
---@param b mc.Triple
---@return mc.Triple
local function cross(a, b)
  return { a[2] * b[3] - a[3] * b[2], a[3] * b[1] - a[1] * b[3], a[1] * b[2] - a[2] * b[1] }
end

---@param condition any
---@param a mc.Triple
---@param b mc.Triple
---@return mc.Triple
local function pick(condition, a, b)
  return { mc.where(condition, a[1], b[1]), mc.where(condition, a[2], b[2]), mc.where(condition, a[3], b[3]) }
end

---A divisor. Where it is 0 the quotient is not used, but must still be finite.
---@param value any
---@return any
local function nonzero(value) return mc.where(mc.eq(value, 0), 1, value) end

---@param feature any a bit for each corner
---@param corner integer its bit
---@return any
local function has(feature, corner) return mc.ge(feature % (2 * corner), corner) end

---Points straight out of a triangle's front.
---@param a mc.Triple
---@param b mc.Triple
---@param c mc.Triple
---@return mc.Triple
function models.normal(a, b, c) return cross(minus(b, a), minus(c, a)) end

---@param p mc.Triple
---@param feature any
---@param a mc.Triple
---@param b mc.Triple
---@param c mc.Triple
---@return mc.Triple
local function offset_from_triangle(p, feature, a, b, c)
  local start = pick(has(feature, 1), a, pick(has(feature, 2), b, c))
  local edge = minus(pick(has(feature, 4), c, pick(has(feature, 2), b, a)), start) -- zero for a vertex
  local offset, normal = minus(p, start), models.normal(a, b, c)
  local from_edge = minus(offset, scaled(edge, dot(offset, edge) / nonzero(dot(edge, edge))))
  return pick(mc.eq(feature, 7), scaled(normal, dot(offset, normal) / nonzero(dot(normal, normal))), from_edge)
end

---From the closest point of an item to `p`.
---@param kind string
---@param p mc.Triple
---@param feature any
---@param a mc.Triple a triangle's corners, a point, or a box's low and high
---@param b? mc.Triple
---@param c? mc.Triple
---@return mc.Triple
function models.offset(kind, p, feature, a, b, c)
  if kind == "triangles" then return offset_from_triangle(p, feature, a, b --[[@as any]], c --[[@as any]]) end
  if kind == "points" then return minus(p, a) end
  local function outside(axis)
    local below, above = p[axis] - a[axis], p[axis] - (b --[[@as any]])[axis]
    return mc.where(mc.lt(below, 0), below, mc.where(mc.gt(above, 0), above, 0))
  end
  return { outside(1), outside(2), outside(3) }
end

---On the surface, the distance has no slope.
---@param kind string
---@param p mc.Triple
---@param distance any as it was found
---@param feature any
---@param ... mc.Triple the item
---@return any distance
---@return mc.Triple position
function models.closest(kind, p, distance, feature, ...)
  local offset = models.offset(kind, p, feature, ...)
  local square = dot(offset, offset)
  return mc.where(mc.gt(distance, 0), mc.sqrt(nonzero(square)), 0), minus(p, offset)
end

---@param origin mc.Triple
---@param direction mc.Triple
---@param min any
---@param low mc.Triple
---@param high mc.Triple
---@return any t
local function entering_time(origin, direction, min, low, high)
  local function later(t, axis)
    local speed = direction[axis]
    local own = (mc.where(mc.gt(speed, 0), low[axis], high[axis]) - origin[axis]) / nonzero(speed)
    return mc.where(mc.logical_and(mc.ne(speed, 0), mc.gt(own, t)), own, t)
  end
  return later(later(later(min, 1), 2), 3)
end

---@param kind string
---@param origin mc.Triple
---@param direction mc.Triple
---@param min any
---@param a mc.Triple a triangle's corners, or a box's low and high
---@param b mc.Triple
---@param c? mc.Triple
---@return any t
---@return any u
---@return any v
function models.ray(kind, origin, direction, min, a, b, c)
  if kind == "boxes" then return entering_time(origin, direction, min, a, b), 0, 0 end
  local first, second, offset = minus(b, a), minus(c --[[@as any]], a), minus(origin, a)
  local normal, swept = cross(first, second), cross(direction, offset)
  local approach = nonzero(dot(direction, normal))
  return -dot(offset, normal) / approach, dot(second, swept) / approach, -dot(first, swept) / approach
end

---Kernel code: the corners of a triangle, a point, or the two corners of a box.
---@param state mc.TreeState
---@param index integer
---@return mc.Triple ...
function models.item_in_kernel(state, index)
  local function row_of(rows, row)
    return { mc.float64(rows[row][1]), mc.float64(rows[row][2]), mc.float64(rows[row][3]) }
  end
  if state.kind == "points" then return row_of(state.vertices, index) end
  if state.kind == "boxes" then return row_of(state.vertices, index), row_of(state.high, index) end
  local face = state.faces[index]
  return row_of(state.vertices, face[1] + 1), row_of(state.vertices, face[2] + 1), row_of(state.vertices, face[3] + 1)
end

return models
