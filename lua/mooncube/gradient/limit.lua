---A gradient that the rules have doubts about, as the limit of those beside the arguments.
---
---At a repeated eigenvalue the gradient of `v f(w) v'` needs `f'`, which no gradient of `v` or `w` holds, and where `v`
---meets the matrix again it needs more. A small random step parts the values, and the rules are right there. So the
---gradient is taken at -2, -1, 1 and 2 steps along a line, and the cubic through those gives it at 0. That counts only
---if the four lie on a parabola, if a second line gives the same, and if the function's own value is found likewise.
local doubts = require "mooncube.gradient.doubts"
local errors = require "mooncube.core.errors"
local random = require("mooncube.array.random").api.random
local tape = require "mooncube.gradient.tape"

local KEEP = { keepdims = true }

---Shares of an argument's size, tried in turn: rounding spoils small ones, and curves and kinks large ones.
local STEPS = { 1e-3, 1e-5, 1e-7, 1e-9 }
local POINTS = { -2, -1, 1, 2 }
local AT_ZERO, THIRD_DIFFERENCE = { -1 / 6, 2 / 3, 2 / 3, -1 / 6 }, { -1 / 2, 1, -1, 1 / 2 }

---@param a mc.Array
---@return number # NaN unless all is finite
local function largest(a)
  local size = a.size > 0 and a:abs():max():item() or 0
  return size + (size - size)
end

---@param a mc.Array float64
---@return mc.Array # the size of each matrix of a batch, or of all of a smaller array; never 0
local function size_of(a)
  local sizes = a:isfinite():where(a:abs(), 0)
  local overall = sizes:max()
  overall = overall:gt(0):where(overall, 1)
  if a.ndim < 3 then return overall end
  sizes = sizes:max({ -2, -1 }, KEEP)
  return sizes:gt(0):where(sizes, overall)
end

---The operands, with the arguments moved to a sample's point.
---@param replay mc.Replay
---@param operands mc.Array[]
---@param sample mc.Sample
---@param depth integer tells apart the directions of gradients that nest
---@return mc.Array[]
local function moved(replay, operands, sample, depth)
  local list = {}
  for n, operand in ipairs(operands) do
    list[n] = operand
    if replay.is_moved[n] and operand.size > 0 then
      local size = size_of(tape.snapshot(replay.operands[n]):astype("float64"))
      local seed = (n * 64 + depth) * 2 + sample.direction
      local direction = random.normal(operand.shape, { seed = seed, dtype = "float64", device = operand.device })
      list[n] = operand:astype("float64") + direction * (sample.is_absolute and size:maximum(1) or size) * sample.step
    end
  end
  return list
end

---A search for one limit, on untracked arrays.
---@class mc.Search
---@field replay mc.Replay
---@field operands mc.Array[]
---@field value number what the function gave, weighted by its results' gradients
---@field slack number how far rounding may have moved that
---@field tolerance number
---@field wide_value? number the same in float64, if it was found in a narrower type
---@field first_sizes? number[] of each gradient at the first step
---@field is_stuck? boolean whether a step has left values close together
local Search = {}
Search.__index = Search

---@param results (mc.Array|false)[]
---@return number value
---@return number size of its terms
function Search:weigh(results)
  local value, size = 0, 0
  for n, result in ipairs(results) do
    if result then
      local terms = self.operands[#self.operands - #results + n]:mul_or_zero(result:astype("float64"))
      value, size = value + terms:sum():item(), size + terms:abs():sum():item()
    end
  end
  return value, size
end

---@param sample mc.Sample? nil for the arguments themselves
---@return { [integer]: mc.Array, value: number } gradients
---@return mc.Doubts
function Search:take(sample)
  local found, gradients = doubts.collect(sample, function()
    local taken, results = self.replay:run(sample and moved(self.replay, self.operands, sample, 0) or self.operands)
    local own = { value = self:weigh(results) }
    for n, gradient in ipairs(taken) do own[n] = gradient:eval() end
    return own
  end)
  return gradients, found
end

---@param line table[] what was taken at each point
---@param key integer|string
---@param weights number[]
---@return any
local function combine(line, key, weights)
  local total = 0
  for n, weight in ipairs(weights) do total = line[n][key] * weight + total end
  return total
end

---@param line table[]
---@param is_flat boolean whether every gradient is zero to the precision at hand, so that the values are only rounding
---@return boolean # whether the values lead to the function's own, and so have passed over no finer feature
function Search:is_continuous(line, is_flat)
  local value, spread = combine(line, "value", AT_ZERO), 0
  for _, taken in ipairs(line) do spread = math.max(spread, math.abs(taken.value - value)) end
  local miss = math.abs(value - self.value)
  if is_flat and self.wide_value then miss = math.min(miss, math.abs(value - self.wide_value)) end
  return miss <= self.slack + spread * (is_flat and 16 or 1e-3)
end

---@param step number
---@param is_absolute boolean
---@param direction integer
---@param others mc.Array[]? what another direction gave
---@return mc.Array[]? gradients nil unless all checks pass
function Search:along(step, is_absolute, direction, others)
  local function take(n, stretch)
    local probe, own = direction * #POINTS + n, POINTS[n] * stretch * step
    return self:take({ step = own, direction = direction, is_absolute = is_absolute, probe = probe })
  end
  local line, sizes, limits, is_flat, nudged = {}, {}, {}, true, nil
  for n in ipairs(POINTS) do
    local taken, found = take(n, 1)
    line[n], self.is_stuck = taken, self.is_stuck or found.cause ~= nil
    if found.is_lost then return nil end
    for k, gradient in ipairs(taken) do sizes[k] = (sizes[k] or 0) + largest(gradient) / #POINTS end
  end
  self.first_sizes = self.first_sizes or sizes
  for n, size in ipairs(sizes) do
    limits[n] = combine(line, n, AT_ZERO):eval()
    local misfit = largest(combine(line, n, THIRD_DIFFERENCE)) + (others and largest(limits[n] - others[n]) or 0)
    local vanishes = size < 1e-3 * self.first_sizes[n]
    if misfit <= self.tolerance * (vanishes and self.first_sizes[n] or size) then
      is_flat = is_flat and (vanishes or size == 0)
    else -- unless it is zero all around, and so only rounding, which a nudge changes altogether
      nudged = nudged or take(1, 1.0001)
      local is_noise = size <= 16 * largest(nudged[n] - line[1][n])
      if not is_noise then return nil end
    end
  end
  return self:is_continuous(line, is_flat) and limits or nil
end

---@param step number
---@param is_absolute boolean
---@return mc.Array[]? gradients
function Search:try(step, is_absolute)
  local first = self:along(step, is_absolute, 0)
  return first and self:along(step, is_absolute, 1, first)
end

---@return mc.Array[]? gradients
function Search:find()
  if self.replay.epsilon > 2 ^ -52 then -- float64 may tell the values apart
    local gradients, found = self:take(nil)
    local is_finite = true
    self.wide_value = gradients.value
    for _, gradient in ipairs(gradients) do is_finite = is_finite and largest(gradient) >= 0 end
    if is_finite and not found.cause and math.abs(gradients.value - self.value) <= self.slack then return gradients end
  end
  for n, step in ipairs(STEPS) do
    local gradients = self:try(step, false)
    if not gradients and n == 1 and self.is_stuck then gradients = self:try(step, true) end
    if gradients then return gradients end
  end
  return nil
end

---Puts a limit on the tapes that track its operands. Its own derivative is in doubt too, so that an outer gradient
---takes one limit of both.
---@param replay mc.Replay
---@param gradients mc.Array[]
---@param cause string
---@return mc.Array[]
local function record(replay, gradients, cause)
  if not tape.is_any_open() then return gradients end
  local depth = tape.count_open()
  for _, entry in ipairs(replay.entries) do entry.users = entry.users + 1 end -- the collector frees these
  for n, operand in ipairs(replay.operands) do replay.operands[n] = tape.separate(operand) end
  tape.expect_doubts(replay.operands)
  return { tape.record(replay.operands, function() return unpack(gradients) end, function()
    doubts.note(cause, true)
    return {}
  end, function(x)
    return unpack((replay:run(doubts.sample and moved(replay, x, doubts.sample, depth) or x)))
  end) }
end

---@param replay mc.Replay
---@param results mc.Array[] as the function gave them
---@param found mc.Doubts
---@return mc.Array[]? gradients of the arguments; nil if those of the rules must do
return function(replay, results, found)
  local search, gradients = setmetatable({ replay = replay, operands = {} }, Search), nil
  if replay.is_possible then
    for n, operand in ipairs(replay.operands) do search.operands[n] = tape.snapshot(operand) end
    local value, size = search:weigh(results)
    search.value, search.slack = value, size * math.sqrt(replay.epsilon)
    search.tolerance = replay.epsilon > 2 ^ -52 and 1e-4 or 1e-6
    gradients = search:find()
  end
  if gradients then
    for n, source in ipairs(replay.arguments) do gradients[n] = gradients[n]:astype(source.dtype) end
    return record(replay, gradients, found.cause)
  elseif found.is_lost and search.value and search.value - search.value ~= 0 then
    errors.raise("grad", "the function gives %s, so no gradient can be found where %s", search.value, found.cause)
  elseif found.is_lost and replay.is_possible then
    errors.raise("grad", "there is no gradient here: %s", found.cause)
  elseif found.is_lost then
    errors.raise("grad", "the gradient must be found as a limit, which cannot pass through a mesh. "
      .. "There is none if %s", found.cause)
  end
  return nil
end
