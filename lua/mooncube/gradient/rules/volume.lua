---Gradients of smoothing and interpolation.
local create = require "mooncube.array.create"
local define = require "mooncube.gradient.rules.define"
local elementwise = require "mooncube.array.elementwise"
local ffi = require "ffi"
local handle = require "mooncube.core.handle"
local indexing = require "mooncube.array.indexing"
local join = require "mooncube.array.join"
local lookups = require "mooncube.volume.lookups"
local moves = require "mooncube.gradient.rules.moves"
local native = require "mooncube.core.native"
local sequence = require "mooncube.array.sequence"
local tape = require "mooncube.gradient.tape"
local view = require "mooncube.array.view"
local volume = require "mooncube.volume.volume"

local C, call, mul_or_zero = native.C, native.call, elementwise.functions.mul_or_zero

local SNAP, POINTS_AT_ONCE = lookups.SNAP, 2 ^ 16

---@param a mc.Array
---@param sigmas any a C `double[3]`
---@return mc.Array
local function smooth_by(a, sigmas)
  local out = handle.new()
  call("grad", C.mc_smooth, a, sigmas, out)
  return out
end

---@param a mc.Array
---@param axis integer
---@param sigma number
---@return mc.Array
local function smooth_along(a, axis, sigma)
  local sigmas = ffi.new("double[3]")
  sigmas[axis - 1] = sigma
  return (smooth_by(a, sigmas))
end

---Smoothing is its own transpose, but for the border samples, which also stand for all that lies beyond them.
---@param g mc.Array
---@param axis integer
---@param sigma number
---@return mc.Array
local function transposed_smooth(g, axis, sigma)
  local extent, widths, line = g.shape[axis], { { 0, 0 }, { 0, 0 }, { 0, 0 } }, { 1, 1, 1 }
  if sigma == 0 or extent == 1 then return g end
  widths[axis], line[axis] = { 1, 1 }, extent
  local border = create.api.zeros(line, { dtype = g.dtype, device = g.device }):set(1, 1, 1, 1)
  local weights = smooth_along(border, axis, sigma)
  return join.api.concat({
    mul_or_zero(weights, g):sum(axis, { keepdims = true }),
    view.slice("grad", smooth_along(g:pad(widths), axis, sigma), { [axis] = { 3, extent } }, axis),
    mul_or_zero(weights:flip(axis), g):sum(axis, { keepdims = true }),
  }, axis)
end

---@param a mc.Array
---@return boolean
local function is_finite(a) return a.size == 0 or tape.snapshot(a):isfinite():all() end

---The transpose of the plain blur, through which whatever is not finite in `g` spreads as NaN.
---@param g mc.Array
---@param sigmas any a C `double[3]`
---@return mc.Array
local function transposed_blur(g, sigmas)
  if not is_finite(g) then
    local is_known = g:isfinite()
    local is_reached = smooth_by(is_known:logical_not(), sigmas):gt(0)
    return (is_reached:where(0 / 0, transposed_blur(is_known:where(g, 0), sigmas)))
  end
  for axis = 1, g.size > 0 and 3 or 0 do g = transposed_smooth(g, axis, sigmas[axis - 1]) end
  return g
end

define(C.mc_field_compact, function(g) return g end)

native.when_tracked[C.mc_smooth] = function(operation, field, sigmas, out)
  tape.record({ field }, function(x)
    call(operation, C.mc_smooth, x[1], sigmas, out)
    return out
  end, function(g, x)
    if is_finite(x[1]) then return { transposed_blur(g[1], sigmas) } end
    local is_present = tape.snapshot(x[1]):isfinite()
    local presence = is_present:where(smooth_by(is_present:astype(g[1].dtype), sigmas), 1)
    return { is_present:where(transposed_blur(is_present:where(g[1], 0) / presence, sigmas), 0) }
  end, function(x) return smooth_by(x[1], sigmas) end)
end

---@param affine any a C `mc_affine` that places a field
---@param points? any another, which takes points to the world
---@return number[][] map from a point to its offset in the field
local function map_to_offsets(affine, points)
  local function matrix(rows) return create.api.array(volume.affine_from_c(rows), { device = "cpu" }) end
  local field, given = matrix(affine), points and matrix(points) or sequence.api.eye(4, 4, { device = "cpu" })
  given:slice({}, 4):assign(given:slice({}, 4) - field:slice({}, 4))
  return field:block(1, 1, 3, 3):inverse():matmul(given:slice({ 1, 3 })):totable()
end

---@param row number[] of a map
---@param point mc.Array[]
---@return mc.Array
local function offset_by(row, point) return row[4] + row[1] * point[1] + row[2] * point[2] + row[3] * point[3] end

---The samples around n points. Its arrays have an axis for each of the field's, of the low and the high side, and then
---one of the points.
---@class mc.Surround
---@field positions mc.Array flat, in the field
---@field weights mc.Array[] a factor for each axis; none for the nearest sample
---@field is_inside mc.Array (n)
---@field is_free mc.Array[] (n) for each axis, false in the half step past the border, where the value stays

---@param shape integer[]
---@param map number[][]
---@param point mc.Array[] three of float64, with one axis
---@param nearest boolean
---@return mc.Surround
local function surround(shape, map, point, nearest)
  local around, positions = { weights = {}, is_free = {} }, 0
  for axis, extent in ipairs(shape) do
    local offset, last = offset_by(map[axis], point), extent - 1
    local fixed = tape.snapshot(offset)
    local is_inside = fixed:ge(-0.5 - SNAP):logical_and(fixed:le(last + 0.5 + SNAP))
    local kept = is_inside:where(fixed:clamp(0, last), 0)
    around.is_inside = axis == 1 and is_inside or around.is_inside:logical_and(is_inside)
    local sample = (kept + (nearest and 0.5 + SNAP or SNAP)):floor()
    if not nearest then
      local sides = { 1, 1, 1, 1 }
      sides[axis] = 2
      local is_high = create.api.array({ false, true }, { device = offset.device }):reshape(sides)
      local low, is_free = sample:minimum(math.max(last - 1, 0)), fixed:ge(-SNAP):logical_and(fixed:le(last + SNAP))
      local on_sample = (kept - sample):le(SNAP):where(sample, kept)
      local share = (on_sample - low + is_free:where(offset - fixed, 0)):eval() -- the last term only brings its slope
      around.weights[axis], around.is_free[axis] = is_high:where(share, 1 - share), is_free
      sample = is_high:where((low + 1):minimum(last), low)
    end
    positions = sample:astype("int64"):eval() + positions * extent
  end
  around.positions = (positions + 1):eval()
  return around
end

---@param around mc.Surround
---@param g mc.Array (n)
---@param skipped? integer an axis
---@return mc.Array # `g`, shared out among the samples
local function weighted(around, g, skipped)
  g = around.is_inside:where(g, 0)
  for axis, weights in ipairs(around.weights) do g = axis == skipped and g or mul_or_zero(weights, g) end
  return g
end

---@param around mc.Surround
---@param field mc.Array
---@param map number[][]
---@param g mc.Array (n)
---@return mc.Array[] gradients of x, y and z
local function pull_point(around, field, map, g)
  local samples, pulls = indexing.take("grad", field, around.positions, C.MC_FLAT):astype("float64"), {}
  for axis = 1, 3 do
    local function side(n) return view.slice("grad", samples, { [axis] = { n, n } }, axis) end
    local rise = side(2) - side(1)
    local slopes = rise:isfinite():logical_and(around.is_free[axis]):where(rise, 0)
    pulls[axis] = mul_or_zero(slopes, weighted(around, g, axis)):sum({ 1, 2, 3 })
  end
  local gradients = {}
  for n = 1, 3 do gradients[n] = offset_by({ map[1][n], map[2][n], map[3][n], 0 }, pulls) end
  return gradients
end

---@param field mc.Array
---@return mc.Dtype
local function summed_as(field) return field.dtype == "float64" and "float64" or "float32" end

native.when_tracked[C.mc_values_at] = function(operation, field, affine, at_x, at_y, at_z, how, out)
  tape.record({ field, at_x, at_y, at_z }, function(x)
    call(operation, C.mc_values_at, x[1], affine, x[2], x[3], x[4], how, out)
    return out
  end, function(g, x, _, wanted)
    local shape, map, point, gradients = g[1].shape, map_to_offsets(affine), {}, {}
    for n = 1, 3 do point[n] = x[n + 1]:astype("float64"):broadcast(shape):flatten() end
    local around, pulled = surround(x[1].shape, map, point, how.nearest), g[1]:flatten()
    if wanted[1] then
      local shares = weighted(around, pulled):astype(summed_as(x[1]))
      gradients[1] = moves.scatter(shares, around.positions, C.MC_FLAT, x[1].shape)
    end
    if not how.nearest and (wanted[2] or wanted[3] or wanted[4]) then
      for n, gradient in ipairs(pull_point(around, x[1], map, pulled)) do gradients[n + 1] = gradient:reshape(shape) end
    end
    return gradients
  end, function(x)
    local again = handle.new()
    call(operation, C.mc_values_at, x[1], affine, x[2], x[3], x[4], how, again)
    return again
  end)
end

native.when_tracked[C.mc_gradients_at] = function(operation, field, affine, x, y, z, how, out)
  local fixed = tape.snapshot
  call(operation, C.mc_gradients_at, fixed(field), affine, fixed(x), fixed(y), fixed(z), how, out)
  local shape, map, point = { unpack(out.shape, 1, out.ndim - 1) }, map_to_offsets(affine), { x, y, z }
  for n = 1, 3 do point[n] = point[n]:astype("float64"):broadcast(shape):flatten() end
  local ones = create.api.ones(point[1].shape, { device = out.device })
  local slopes = pull_point(surround(field.shape, map, point, false), field, map, ones)
  tape.with_slope_of(out, join.api.stack(slopes, -1):reshape(out.shape))
end

---The transpose of resampling. It takes a few points at a time, as each has eight weights and positions.
---@param g mc.Array untracked
---@param shape integer[] the field's
---@param map number[][]
---@param nearest boolean
---@return mc.Array
local function transposed_resample(g, shape, map, nearest)
  local total, line = create.api.zeros(shape, { dtype = summed_as(g), device = g.device }), g:flatten()
  for first = 1, g.size, POINTS_AT_ONCE do
    local last = math.min(first + POINTS_AT_ONCE - 1, g.size)
    local places = sequence.api.arange(first, last, 1, { dtype = "int64", device = g.device })
    local point = { places:unravel_index(g.shape) }
    for axis = 1, 3 do point[axis] = (point[axis] - 1):astype("float64") end
    local around = surround(shape, map, point, nearest)
    indexing.put("grad", total, around.positions, C.MC_FLAT, weighted(around, line:slice({ first, last })), true)
  end
  return total
end

native.when_tracked[C.mc_resample] = function(operation, field, affine, grid, grid_affine, how, out)
  tape.record({ field }, function(x)
    call(operation, C.mc_resample, x[1], affine, grid, grid_affine, how, out)
    return out
  end, function(g, x)
    local shape, map = x[1].shape, map_to_offsets(affine, grid_affine)
    local linear = ffi.new("mc_interpolation", how.nearest, true, { dtype = C.MC_FLOAT64 }) -- 0 outside
    return {
      (tape.record(g, function(pulled) return transposed_resample(pulled[1], shape, map, how.nearest) end, function(h)
        local again = handle.new()
        call(operation, C.mc_resample, h[1], affine, grid, grid_affine, linear, again)
        return { again }
      end, true)),
    }
  end, function(x)
    local again = handle.new()
    call(operation, C.mc_resample, x[1], affine, grid, grid_affine, how, again)
    return again
  end)
end
