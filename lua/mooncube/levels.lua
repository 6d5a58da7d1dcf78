---The range of a volume's samples and Otsu's level, from passes over its parts.
local check = require "mooncube.check"
local create = require "mooncube.array.create"
local errors = require "mooncube.errors"

local levels = {}

---One pass: calls `visit` with arrays that together hold each of this process's samples once.
---@alias mc.Pass fun(visit: fun(part: mc.Array))
---Joins a list, place by place, with those of the other processes that share the volume. Each must make the call.
---@alias mc.Merge fun(how: "max"|"sum", values: number[]): number[]

---@type mc.Merge
local function alone(_, values) return values end

local OTSU_BINS, MOST_WHOLE_BINS = 4096, 65536
local MEASURED_AS = { bool = "uint8", float16 = "float32", int64 = "float64", uint64 = "float64" }

---Makes an array, takes numbers from it, and frees it: left to the collector, it would keep its part in memory.
---@param array mc.Array
---@param take fun(array: mc.Array): any, any
---@return any
---@return any
local function consume(array, take)
  local first, second = take(array)
  array:free()
  return first, second
end

---@param array mc.Array
---@return number
local function number_of(array) return check.number("otsu", "a sample", array) end

---@param data mc.Array
---@param kept mc.Array which it frees
---@param reduction "min"|"max"
---@param otherwise number
---@return number
local function reduce_kept(data, kept, reduction, otherwise)
  local chosen = kept:where(data, otherwise)
  kept:free()
  return (consume(chosen, function() return consume(chosen[reduction](chosen), number_of) end))
end

---@param pass mc.Pass
---@param visit fun(data: mc.Array) gets a type whose every value is a Lua number
local function measure(pass, visit)
  pass(function(part)
    if part.size == 0 then return end
    if MEASURED_AS[part.dtype] then consume(part:astype(MEASURED_AS[part.dtype]), visit) else visit(part) end
  end)
end

---@param data mc.Array
---@return number least
---@return number most
local function finite_range_of(data)
  local least, most = consume(data:min(), number_of), consume(data:max(), number_of)
  if most - least < math.huge then return least, most end
  return reduce_kept(data, data:isfinite(), "min", math.huge), reduce_kept(data, data:isfinite(), "max", -math.huge)
end

---@param pass mc.Pass
---@param merge? mc.Merge
---@return number least of the finite samples; above `most` if there is none
---@return number most
function levels.finite_range(pass, merge)
  local least, most = math.huge, -math.huge
  measure(pass, function(data)
    local low, high = finite_range_of(data)
    least, most = math.min(least, low), math.max(most, high)
  end)
  local merged = (merge or alone)("max", { -least, most })
  return -merged[1], merged[2]
end

---The split of a histogram with the greatest variance between its two classes.
---@param counts integer[] whose first and last are not 0
---@return integer bin the first of the upper class
local function best_split(counts)
  local total, moment = 0, 0
  for bin, count in ipairs(counts) do total, moment = total + count, moment + bin * count end
  local best, best_variance, lower, lower_moment = #counts, 0, 0, 0
  for bin = 1, #counts - 1 do
    lower, lower_moment = lower + counts[bin], lower_moment + bin * counts[bin]
    local gap = (moment - lower_moment) / (total - lower) - lower_moment / lower
    local variance = lower * (total - lower) * gap * gap
    if variance > best_variance then best, best_variance = bin + 1, variance end
  end
  return best
end

---@param pass mc.Pass
---@param merge mc.Merge
---@param bins integer
---@param range { min: number, max: number }
---@return number cut the least value of the upper class's first bin; -inf in a process that has no samples
local function find_cut(pass, merge, bins, range)
  local total, edges = create.api.zeros({ bins }, { dtype = "int64", device = "cpu" }), nil
  measure(pass, function(data)
    if edges then edges:free() end
    local counts
    counts, edges = data:histogram(bins, range)
    consume(counts:to("cpu"), function(here) consume(total + here, function(sum) total:assign(sum) end) end)
    counts:free()
  end)
  local bin = best_split(merge("sum", total:totable()))
  return edges and edges[bin] or -math.huge
end

---Otsu's level, in three passes. It does not depend on how the samples are parted.
---@param dtype mc.Dtype of the samples
---@param pass mc.Pass
---@param merge? mc.Merge
---@return number
function levels.otsu(dtype, pass, merge)
  merge = merge or alone
  local least, most = levels.finite_range(pass, merge)
  if least > most then errors.raise("otsu", "the volume has no finite sample") end
  if least == most then
    errors.raise("otsu", "every finite sample is %s, so no level splits them", errors.show(least))
  end

  local is_float = dtype:find("^float")
  local bins = not is_float and math.min(most - least + 1, MOST_WHOLE_BINS) or OTSU_BINS
  local cut, below, above = find_cut(pass, merge, bins, { min = least, max = most }), least, most
  measure(pass, function(data)
    below = math.max(below, reduce_kept(data, data:lt(cut), "max", least))
    above = math.min(above, reduce_kept(data, data:ge(cut), "min", most))
  end)
  local merged = merge("max", { below, -above })
  below, above = merged[1], -merged[2]
  local level = below / 2 + above / 2
  -- Between neighbouring floats, the middle may round down into the lower class.
  local rounded = is_float and create.api.full({}, level, { dtype = dtype, device = "cpu" }):item()
  return (rounded or level) > below and level or above
end

---@param _ string the rule
---@param scan mc.Volume
---@param options table
---@return number
function levels.of_volume(_, scan, options)
  local data = (options.smoothed or options.smooth and scan:smooth(options.smooth) or scan).data
  return (levels.otsu(data.dtype, function(visit) visit(data) end))
end

---@param _ string the rule
---@param open fun(): mc.Slabs
---@param options table
---@return number
function levels.of_slabs(_, open, options)
  local function start() return options.smooth and open():smoothed(options.smooth, options.device) or open() end
  local first = start()
  first:close()
  local function pass(visit) start():each(visit, options.max_bytes, options.share, options.shares) end
  return (levels.otsu(first.dtype, pass, options.merge))
end

return levels
