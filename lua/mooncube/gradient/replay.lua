---Takes a gradient again from other values of the arguments, by repeating what a tape holds. The user's function does
---not run, so its effects are not repeated, and its random numbers, comparisons and stopped gradients stay the same.
local Backward = require "mooncube.gradient.backward"
local create = require "mooncube.array.create"
local layouts = require "mooncube.gradient.layouts"
local tape = require "mooncube.gradient.tape"

---@class mc.Replay
---@field entries mc.Entry[] those that lead to the results
---@field arguments mc.Source[]
---@field outside mc.Source[] operands of the entries that only outer tapes track
---@field results mc.Source[]
---@field operands mc.Array[] as they were: the arguments, those from outside, and then the results' gradients
---@field is_moved table<integer, boolean> by argument, whether it leads to a doubt; the others keep to their kinks
---@field is_possible boolean
---@field epsilon number of the narrowest type on the way
local Replay = {}
Replay.__index = Replay

local EPSILON = { float16 = 2 ^ -10, float32 = 2 ^ -23, float64 = 2 ^ -52 }

---@param recorded mc.Tape
---@param arguments mc.Source[]
---@param values mc.Array[] of the arguments
---@param results mc.Source[]
---@param seeds mc.Array[] the results' gradients
---@return mc.Replay
function Replay.new(recorded, arguments, values, results, seeds)
  local self = { entries = {}, arguments = arguments, outside = {}, results = results, operands = {} }
  self.is_moved, self.is_possible, self.epsilon = {}, true, EPSILON.float64
  local is_needed, leads_to_doubt, backwards = {}, {}, {}
  for n, source in ipairs(arguments) do self.operands[n] = tape.restore(values[n], source) end
  for _, source in ipairs(results) do is_needed[source.node] = true end
  for position = #recorded.entries, 1, -1 do
    local entry, leads, is_delicate = tape.entry(recorded.entries[position]), false, false
    for _, output in pairs(entry.outputs) do
      leads, is_delicate = leads or is_needed[output.node], is_delicate or leads_to_doubt[output.node]
    end
    if leads then
      backwards[#backwards + 1], self.is_possible = entry, self.is_possible and entry.again ~= nil
      for n, input in pairs(entry.inputs) do
        is_needed[input.node], self.epsilon = true, math.max(self.epsilon, EPSILON[input.dtype])
        leads_to_doubt[input.node] = leads_to_doubt[input.node] or is_delicate or input.node.is_delicate
        if not input.node.tapes[recorded] and next(tape.tracking({ input })) then
          table.insert(self.outside, input)
          table.insert(self.operands, tape.restore(entry.saved[n], input))
        end
      end
    end
  end
  for n, source in ipairs(arguments) do self.is_moved[n] = leads_to_doubt[source.node] end
  for n = #backwards, 1, -1 do table.insert(self.entries, backwards[n]) end
  for _, seed in ipairs(seeds) do table.insert(self.operands, seed) end
  return setmetatable(self, Replay)
end

---@param operands mc.Array[]
---@param watched mc.Array[] the arguments, tracked
---@return (mc.Array|false)[] results false for one that does not depend on the operands
function Replay:forward(operands, watched)
  local held, outside, results = {}, {}, {}
  for n, source in ipairs(self.arguments) do held[source.node] = { watched[n], source.layout } end
  for n, source in ipairs(self.outside) do outside[source] = operands[#watched + n] end
  local function value_of(source)
    local own = source and held[source.node]
    return own and layouts.convert(own[1], own[2], source.layout) or outside[source]
  end
  for _, entry in ipairs(self.entries) do
    local made = entry.again(value_of)
    for n, output in pairs(entry.outputs) do held[output.node] = { made[n], output.layout } end
  end
  for n, source in ipairs(self.results) do results[n] = value_of(source) or false end
  return results
end

---Works in float64. Tapes that track the operands record all of it.
---@param operands mc.Array[]
---@return mc.Array[] gradients of the arguments
---@return (mc.Array|false)[] results
function Replay:run(operands)
  local recorded, watched, sources = tape.open(), {}, {}
  local finished, results, of_results = pcall(function()
    for n in ipairs(self.arguments) do
      watched[n] = tape.watch(recorded, operands[n]:astype("float64"))
      sources[n] = tape.source(watched[n])
    end
    local made, of_made = self:forward(operands, watched), {}
    for n, result in ipairs(made) do of_made[n] = tape.source(result) end
    return made, of_made
  end)
  tape.close(recorded)
  if not finished then error(results, 0) end
  local backward, gradients = Backward.new(), {}
  for n, source in pairs(of_results) do backward:add(source, operands[#operands - #results + n]) end
  backward:run(recorded, true)
  for n, source in ipairs(sources) do
    gradients[n] = backward:take(source) or create.api.zeros(source.layout.shape, { device = source.device })
  end
  return gradients, results
end

return Replay
