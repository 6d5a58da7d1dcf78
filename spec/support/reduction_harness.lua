-- Reductions against plain Lua loops.
local elements = require "spec.support.elements"
local assert = require "luassert"
local mc = require "mooncube"
local operations = require "spec.support.answers.reference_operations"

local harness = { NAMES = { "sum", "mean", "prod", "min", "max", "argmin", "argmax", "var", "std", "any", "all" } }

local TYPES = elements.TYPES

local function fold(list, total, fn)
  for _, value in ipairs(list) do total = fn(total, value) end
  return total
end

local function mean(list) return fold(list, 0, function(total, x) return total + tonumber(x) end) / #list end

local function variance(list)
  local centre = mean(list)
  return fold(list, 0, function(total, x) return total + (tonumber(x) - centre) ^ 2 end) / #list
end

local function first_extreme(list, beats)
  local best = 1
  for index, x in ipairs(list) do
    if x ~= x then return index end
    if beats(x, list[best]) then best = index end
  end
  return best
end

local REFERENCES = {
  sum = function(list, dtype) return fold(list, elements.cast(0, dtype), operations.rows.add.any) end,
  prod = function(list, dtype) return fold(list, elements.cast(1, dtype), operations.rows.mul.any) end,
  min = function(list) return fold(list, list[1], operations.rows.minimum.any) end,
  max = function(list) return fold(list, list[1], operations.rows.maximum.any) end,
  argmin = function(list) return first_extreme(list, operations.rows.lt.any) end,
  argmax = function(list) return first_extreme(list, operations.rows.gt.any) end,
  any = function(list) return fold(list, false, function(found, x) return found or x ~= 0 end) end,
  all = function(list) return fold(list, true, function(found, x) return found and x ~= 0 end) end,
  mean = mean,
  var = variance,
  std = function(list) return math.sqrt(variance(list)) end,
}

local function result_type(name, dtype)
  if name == "any" or name == "all" then return "bool" end
  if name == "argmin" or name == "argmax" then return "int64" end
  if name == "min" or name == "max" or TYPES[dtype].float then return dtype end
  if name == "sum" or name == "prod" then return dtype:find("^u") and "uint64" or "int64" end
  return "float64"
end

-- Splits row-major values into one list for each element of the result, and gives the result's shape.
local function groups_of(values, shape, axes)
  local reduced, kept, groups = {}, {}, {}
  for _, axis in ipairs(axes) do reduced[axis] = true end
  for axis, extent in ipairs(shape) do kept[#kept + 1] = not reduced[axis] and extent or nil end
  for index, value in ipairs(values) do
    local rest, place, stride = index - 1, 1, 1
    for axis = #shape, 1, -1 do
      if not reduced[axis] then place, stride = place + rest % shape[axis] * stride, stride * shape[axis] end
      rest = math.floor(rest / shape[axis])
    end
    groups[place] = groups[place] or {}
    table.insert(groups[place], value)
  end
  return groups, kept
end

-- Values whose sums and products are exact in any order, with many ties.
function harness.draw(random, name, dtype, count)
  local values = {}
  for index = 1, count do
    local value = random:integer(TYPES[dtype].least == 0 and 0 or -20, 20)
    if name == "prod" then
      value = random:chance(math.min(0.5, 6 / count)) and 2 or random:pick({ 1, 1, -1 })
    elseif name == "any" or name == "all" then
      value = random:chance(math.min(0.3, 4 / count)) == (name == "any") and 3 or 0
    end
    values[index] = elements.cast(value, dtype)
  end
  return values
end

-- Checks one reduction of `a`, whose row-major elements are `values`, over a list of axes.
function harness.check(name, a, values, axes)
  local dtype, wanted = result_type(name, a.dtype), {}
  local groups, shape = groups_of(values, a.shape, axes)
  for place, group in ipairs(groups) do wanted[place] = elements.cast(REFERENCES[name](group, dtype), dtype) end

  local what = ("%s of %s {%s} over {%s}"):format(name, a.dtype, table.concat(a.shape, ", "), table.concat(axes, ", "))
  local result = a[name](a, #axes < a.ndim and axes or nil)
  if dtype == "bool" and #axes == a.ndim then return assert.equal(wanted[1] == 1, result, what) end
  assert.same(shape, result.shape, what)
  local ulps = name == "mean" and 1 or 0
  if name == "var" or name == "std" then ulps = dtype == "float64" and 4 + #groups[1] or 4 end
  elements.expect(what, result, dtype, wanted, ulps)
end

-- The same elements as `a`, with the axes in memory from slowest to fastest as in `order`, and `step` apart.
function harness.rearranged(a, order, step)
  local shape, inverse, ranges = {}, {}, {}
  for place, axis in ipairs(order) do
    shape[place], inverse[axis], ranges[axis] = a.shape[axis] * math.abs(step), place, { nil, nil, step }
  end
  local frame = mc.full(shape, 99, { dtype = a.dtype }):eval()
  frame:permute(inverse):slice(unpack(ranges)):assign(a:to("cpu"))
  return frame:to(a.device):eval():permute(inverse):slice(unpack(ranges))
end

return harness
