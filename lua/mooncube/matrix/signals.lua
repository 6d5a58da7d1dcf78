---Differences, searches, interpolation and convolution of samples along a line.
local check = require "mooncube.core.check"
local create = require "mooncube.array.create"
local errors = require "mooncube.core.errors"
local ffi = require "ffi"
local handle = require "mooncube.core.handle"
local join = require "mooncube.array.join"
local native = require "mooncube.core.native"
local routine = require "mooncube.matrix.routine"
local view = require "mooncube.array.view"

local C, methods, raise = native.C, handle.methods, errors.raise

local signals = {}

local DIFF_OPTIONS = check.names("n")

---Each element less the one before it, along an axis, the last unless named. That axis gets shorter by one. Bools give
---whether they differ.
---@param a mc.Operand
---@param axis? integer|table
---@param options? { n?: integer } how often to take differences; once by default
---@return mc.Array
function methods.diff(a, axis, options)
  if type(options) == "nil" and type(axis) == "table" then axis, options = nil, axis end
  local times = check.options("diff", options, DIFF_OPTIONS).n
  times = type(times) == "nil" and 1 or check.integer("diff", "n", times, 0)
  a = routine.operands("diff", a)
  axis = check.axis("diff", type(axis) == "nil" and -1 or axis, a.ndim)
  if times == 0 or times >= a.shape[axis] then
    return view.slice("diff", a, { [axis] = { times + 1, -1 } }, axis):copy()
  end
  local subtract = a.dtype == "bool" and methods.ne or methods.sub
  for _ = 1, times do
    local later = view.slice("diff", a, { [axis] = { 2, -1 } }, axis)
    a = subtract(later, view.slice("diff", a, { [axis] = { 1, -2 } }, axis))
  end
  return a
end

local SEARCH_OPTIONS, IS_RIGHT = check.names("side"), { left = false, right = true }

---The position, from 1, at which each value would go into `sorted` to keep its order: before its equals or, with
---`side = "right"`, after them. NaN comes last.
---@param sorted mc.Operand one axis, ascending; any other order is an error
---@param values mc.Operand
---@param options? { side?: "left"|"right" }
---@return mc.Array positions int64, in the shape of `values`
function methods.searchsorted(sorted, values, options)
  local side = check.options("searchsorted", options, SEARCH_OPTIONS).side
  local is_right, out = side ~= nil and check.choice("searchsorted", "side", side, IS_RIGHT), handle.new()
  sorted, values = routine.operands("searchsorted", sorted, values)
  native.call("searchsorted", C.mc_search_sorted, sorted, values, is_right, out)
  return out
end

---Brings points into one period, in order, with a neighbour from the next period at each end.
---@param xp mc.Array
---@param fp mc.Array
---@param period number
---@return mc.Array xp
---@return mc.Array fp
local function wrap_around(xp, fp, period)
  xp = xp % period
  local order = xp:argsort()
  xp = xp:take(order)
  return join.api.concat({ xp:slice({ -1, -1 }) - period, xp, xp:slice({ 1, 1 }) + period }),
    fp:take(order):pad(1, { mode = "wrap" })
end

---The line through the points, level beyond both ends.
---@param x mc.Array
---@param xp mc.Array
---@param fp mc.Array
---@return mc.Array
local function along_segments(x, xp, fp)
  local xs, fs = xp:pad(1, { mode = "edge" }), fp:pad(1, { mode = "edge" })
  local places = xp:searchsorted(x, { side = "right" })
  local starts, widths = xs:take(places), xs:diff():take(places)
  local from, to = fs:take(places), fs:slice({ 2, -1 }):take(places)
  local is_between, rise = widths:gt(0), to - from
  local share = is_between:where(x - starts, 0) / is_between:where(widths, 1)
  return x:isnan():where(x, rise:isfinite():where(from + share * rise, (1 - share) * from + share:mul_or_zero(to)))
end

---Lua's numbers are read again, since rounding them to a narrow array's type would move the positions.
---@param given mc.Operand
---@param a mc.Array what was made of it
---@return mc.Array # float64
local function widened(given, a)
  if handle.is_array(given) or a.dtype == "float64" then return a:astype("float64") end
  return routine.constant(a, given --[[@as table]], "float64")
end

local INTERP_OPTIONS = check.names("left", "right", "period")

---The values at `x` of the straight lines that join the points (`xp`, `fp`). Beyond the ends they are `left` and
---`right`, by default the first and the last of `fp`. With a `period`, the points repeat, and may come in any order.
---@param x mc.Operand
---@param xp mc.Operand one axis, finite and ascending
---@param fp mc.Operand one for each of `xp`
---@param options? { left?: mc.Scalar, right?: mc.Scalar, period?: number }
---@return mc.Array
function methods.interp(x, xp, fp, options)
  options = check.options("interp", options, INTERP_OPTIONS)
  local given_x, given_xp = x, xp
  x, xp, fp = routine.operands("interp", x, xp, fp)
  if xp.ndim ~= 1 or fp.ndim ~= 1 or #xp ~= #fp then routine.refuse("interp", "{n} and {n} for the points", xp, fp) end
  local dtype = routine.real_type(x, xp, fp)
  if x.size == 0 then return x:astype(dtype) end
  if #xp == 0 then raise("interp", "there are no points to interpolate between") end
  x, xp, fp = widened(given_x, x), widened(given_xp, xp), fp:astype("float64")
  if options.period ~= nil then
    local period = math.abs(check.finite("interp", "the period", options.period))
    if period == 0 then raise("interp", "the period must not be 0") end
    x, xp, fp = x % period, wrap_around(xp, fp, period)
  end
  local is_sound = xp:isfinite():logical_and(xp:pad({ 1, 0 }, { mode = "edge" }):diff():ge(0))
  if not is_sound:all() then
    if not xp:isfinite():all() then raise("interp", "xp must be finite") end
    raise("interp", "xp must ascend, but entry %d is below the one before it", is_sound:argmin():item())
  end
  local values = along_segments(x, xp, fp)
  for _, name in ipairs({ "left", "right" }) do
    local value = options[name]
    if type(value) ~= "nil" then
      value = handle.is_array(value) and value.ndim == 0 and value or check.number("interp", name, value)
      values = (name == "left" and x:lt(xp:slice(1)) or x:gt(xp:slice(-1))):where(value, values)
    end
  end
  return values:astype(dtype)
end

---A view whose row j is `count` elements of `line` from j on.
---@param line mc.Array
---@param rows integer
---@param count integer
---@return mc.Array
local function shifts(line, rows, count)
  local out, shape = handle.new(), check.shape("convolve", { rows, count })
  native.call("convolve", C.mc_restride, line:eval(), shape, ffi.new("int64_t[2]", 1, 1), 0, out)
  return out
end

---`count` terms of the full convolution, from `first`, which counts from 0. They are one fused sum of products. The
---zeros of a gradient add nothing, whatever `b` holds.
---@type fun(a: mc.Array, b: mc.Array, first: integer, count: integer, a_is_gradient?: boolean): mc.Array
signals.convolution = native.differentiable(function(a, b, first, count, a_is_gradient)
  local long, short = a, b
  if #a < #b then long, short = b, a end
  local start = first - #short + 1
  local used, before = long:slice({ math.max(start, 0) + 1, first + count }), math.max(-start, 0)
  local border = { before, count + #short - 1 - before - #used }
  local moving, fixed = shifts(used:pad(border), #short, count), short:flip():copy():eval():unsqueeze(2)
  local terms = moving * fixed
  if a_is_gradient then terms = #a < #b and fixed:mul_or_zero(moving) or moving:mul_or_zero(fixed) end
  if a.device ~= "cpu" or not short:isfinite():all() then -- the border's zeros times an infinity would give NaN
    local inside = create.api.ones(#used, { dtype = "bool", device = a.device }):pad(border)
    terms = shifts(inside, #short, count):where(terms, fixed:slice(1):zeros_like())
  end
  return terms:sum(1)
end)

local CONVOLVE_OPTIONS = check.names("mode")

---From the two lengths, the first term of the full convolution that is kept, from 0, and how many are.
---@type table<string, fun(longer: integer, shorter: integer): integer, integer>
local MODES = {
  full = function(longer, shorter) return 0, longer + shorter - 1 end,
  same = function(longer, shorter) return math.floor((shorter - 1) / 2), longer end,
  valid = function(longer, shorter) return shorter - 1, longer - shorter + 1 end,
}

---The convolution of two arrays with one axis: wherever they overlap (`"full"`, the default), the middle of that with
---the length of the longer (`"same"`), or where the shorter lies within the longer (`"valid"`).
---@param a mc.Operand
---@param b mc.Operand
---@param options? { mode?: "full"|"same"|"valid" }
---@return mc.Array
function methods.convolve(a, b, options)
  local mode = check.options("convolve", options, CONVOLVE_OPTIONS).mode
  local span = check.choice("convolve", "mode", mode == nil and "full" or mode, MODES)
  a, b = routine.operands("convolve", a, b)
  if a.ndim > 1 or b.ndim > 1 then routine.refuse("convolve", "{m} and {n}", a, b) end
  local dtype, working = routine.product_types(a, b)
  a, b = a:flatten():astype(working), b:flatten():astype(working)
  if #a == 0 or #b == 0 then return (#a == 0 and a or b):astype(dtype) end
  return signals.convolution(a, b, span(math.max(#a, #b), math.min(#a, #b))):astype(dtype)
end

return signals
