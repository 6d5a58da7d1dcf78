---Where a rule cannot tell a gradient from what reached it, as at repeated eigenvalues, it notes a doubt. The gradient
---is then found as a limit, by limit.lua.
local routine = require "mooncube.matrix.routine"

local doubts = {}

local REPEATS = "repeat, and the function does not treat them alike or has a kink there"

---By routine, what it means if there is no limit.
doubts.CAUSES = {
  eigh = "eigenvalues of eigh " .. REPEATS,
  svd = "singular values of svd are zero or " .. REPEATS,
  qr = "the columns given to qr are dependent",
  quat_from_axis_angle = "quat.from_axis_angle has neither an axis nor an angle; use quat.from_rotation_vector",
  quat_to_axis_angle = "quat.to_axis_angle is given no turn at all, which has no axis",
}

---One of the points beside the arguments that a limit is taken from.
---@class mc.Sample
---@field step number along the direction, with a sign
---@field direction integer a seed
---@field is_absolute boolean whether small arguments move as far as those of size 1
---@field probe integer a seed for what rules put in place of that which they cannot tell

---@class mc.Doubts
---@field cause? string nil if there is no doubt
---@field is_lost? boolean else the gradient is only less accurate than it could be

---Set while the gradient is taken at such a point.
---@type mc.Sample?
doubts.sample = nil

local noted = {} ---@type { cause: string, is_lost: any, is_rough: any }[]

---@param cause string
---@param is_lost mc.Array|boolean|nil true where the rule's result may be anything
---@param is_rough? mc.Array true where cancellation has taken half of its digits
function doubts.note(cause, is_lost, is_rough)
  noted[#noted + 1] = { cause = cause, is_lost = is_lost, is_rough = is_rough }
end

---@param flags mc.Array|boolean|nil
---@return boolean
local function is_any(flags) return rawequal(flags, true) or (flags and flags:any() or false) --[[@as boolean]] end

---@param run function
---@return table notes
---@return any result
local function gather(run)
  local before = noted
  noted = {}
  local finished, result = pcall(run)
  local own = noted
  noted = before
  if not finished then error(result, 0) end
  return own, result
end

---Runs a backward pass. The flags are read at its end, so that a GPU is not waited for on the way.
---@generic T
---@param sample mc.Sample?
---@param run fun(): T
---@return mc.Doubts
---@return T
function doubts.collect(sample, run)
  local before, found = doubts.sample, {}
  doubts.sample = sample
  local finished, notes, result = pcall(gather, run)
  doubts.sample = before
  if not finished then error(notes, 0) end
  for _, note in ipairs(notes) do
    if is_any(note.is_lost) then return { cause = note.cause, is_lost = true }, result end
    if not found.cause and is_any(note.is_rough) then found.cause = note.cause end
  end
  return found, result
end

---A kernel's thread has only its gradients to report by, so there a doubt makes them NaN.
---@param rule mc.Rule whose flags have an axis of one element for each of the first operand's own
---@return mc.Rule
function doubts.in_kernels(rule)
  return function(g, x, y, wanted)
    if not routine.tracer then return rule(g, x, y, wanted) end
    local notes, gradients = gather(function() return rule(g, x, y, wanted) end)
    for _, note in ipairs(notes) do
      local is_doubtful = note.is_rough and note.is_lost:logical_or(note.is_rough) or note.is_lost
      gradients[1] = is_doubtful:where(0 / 0, gradients[1])
    end
    return gradients
  end
end

return doubts
