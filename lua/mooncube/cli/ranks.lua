---The command as one of the processes that MPI runs.
local ffi = require "ffi"
local native = require "mooncube.core.native"
local report = require "mooncube.cli.report"
local runtime = require "mooncube.core.runtime"

local C = native.C

---Without `run`, a process is alone. `rank` and `local_rank` count from 0, as in MPI's own messages.
local ranks = { rank = 0, count = 1, local_rank = 0, local_count = 1 }

local told = false

---Waits for the other ranks. Once one has had a problem, each gets the same, for the first rank to tell.
---@param problem? string this rank's
---@return string? problem nil if there is none, or an earlier call has given it
function ranks.agree(problem)
  if C.mc_ranks_agree(problem) == C.MC_OK or told then return nil end
  told = true
  return ffi.string(C.mc_last_error())
end

---@type mc.Merge
function ranks.merge(how, values)
  local numbers, merged = ffi.new("double[?]", #values, values), {}
  native.check("mesh", C.mc_ranks_merge(numbers, #values, how == "sum"))
  for position = 1, #values do merged[position] = numbers[position - 1] end
  return merged
end

---A GPU that is not named by its number is the next of this machine's.
---@param name? string as the user gave it
---@return integer device
function ranks.device(name)
  local device = runtime.device("mesh", name)
  if device == C.MC_CPU or (name or os.getenv("MOONCUBE_DEVICE") or ""):find(":") then return device end
  return C.MC_CUDA + ranks.local_rank % (C.mc_device_count() - 1)
end

---Runs a command on every rank. What ends it on any is told once, by the first.
---@param command fun(): integer
---@return integer status
function ranks.run(command)
  local own = ffi.new("mc_ranks") --[[@as any]]
  native.check("mesh", C.mc_ranks_start(own))
  ranks.rank, ranks.count, ranks.local_rank, ranks.local_count = own.rank, own.count, own.local_rank, own.local_count
  if (os.getenv("MOONCUBE_THREADS") or "") == "" then native.check("mesh", C.mc_set_threads(own.cores)) end

  local finished, outcome = pcall(command) ---@type boolean, any
  local usage = not finished and type(outcome) == "table" and outcome.usage
  local problem = ranks.agree(not finished and (usage or report.cause(outcome)) or nil)
  local status = finished and not problem and outcome or usage and report.WRONG_USAGE or report.FAILED
  if problem and ranks.rank == 0 then report.warn("%s", problem) end
  -- A launcher ends the other ranks as soon as one fails, so none may leave before all have had their say.
  C.mc_ranks_stop()
  return status
end

return ranks
