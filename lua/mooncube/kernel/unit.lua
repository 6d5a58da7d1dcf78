---Opens a compilation for statements to be added to.
local errors = require "mooncube.core.errors"
local ir = require "mooncube.kernel.ir"
local routine = require "mooncube.matrix.routine"
local tracer = require "mooncube.kernel.routines"
local translate = require "mooncube.kernel.translate"

local MOST_STATEMENTS = 200000

---Runs `build` with a compilation to add statements to. What it refuses is raised with the kernel's name and line.
---@param name string
---@param unit table
---@param build function
---@return boolean finished false if it must start again
return function(name, unit, build)
  local outer, outer_tracer = ir.unit, routine.tracer
  unit.region, unit.budget, unit.serial, unit.site, unit.state, unit.labels = {}, MOST_STATEMENTS, 0, "", {}, {}
  unit.call, unit.frame, unit.loops, unit.loop_depth, unit.is_carrying = translate.call, nil, {}, 0, false
  ir.unit, routine.tracer = unit, tracer
  local finished, problem = pcall(build)
  ir.unit, routine.tracer = outer, outer_tracer
  if finished or problem == ir.RESTART then return finished end
  local message = type(problem) == "table" and problem.refusal or tostring(problem):gsub("^.-:%d+: ", "")
  errors.raise(name, "%s%s", unit.place and unit.place .. ": " or "", message)
  return false
end
