---Jobs: calls that run in the background.
local check = require "mooncube.core.check"
local errors = require "mooncube.core.errors"
local ffi = require "ffi"
local native = require "mooncube.core.native"

local C = native.C

---@class mc.Host
---@field can_yield fun(): boolean
---@field pause fun(seconds: number, waited: number, descriptor: fun(): integer) may return early

---@type mc.Host[]
local HOSTS = { (require "mooncube.host.tarantool"), (require "mooncube.host.nginx") }

local LONGEST_BLOCK = 0.1 -- between two, the interpreter can act on Ctrl-C
local LONGEST_PAUSE = 60
local DESCRIPTORS_PER_COLLECTION = 128

---@class mc.JobOptions
---@field async? boolean give a job at once, whose `wait` gives the results

---A call that runs in the background.
---@class mc.Job
---@field package _state mc.JobState
local Job = {}

---@class mc.JobState
---@field operation string
---@field running ffi.cdata* the C job
---@field finish? fun(running: ffi.cdata*): ... nil once it has been called
---@field results? any[]
---@field problem? string
---@field waiters integer
---@field retried? boolean
---@field shows_descriptor? boolean

local job = { methods = Job }
local metatable = {}

function metatable.__index(_, name)
  if type(name) == "string" and not Job[name] then errors.unknown("job", "method", name, Job) end
  return Job[name]
end

---@param self mc.Job
---@return string
function metatable.__tostring(self) return "job of " .. self._state.operation end

---@param value any
---@return boolean
function job.is_job(value) return rawequal(getmetatable(value), metatable) end

---@param operation string
---@param options table
---@return boolean
function job.is_wanted(operation, options) return check.flag(operation, "async", options.async) end

---Like `start`, through a function that stands in for `native.call`.
---@param call fun(operation: string, fn: function, ...: any)
---@param operation string
---@param finish fun(running: ffi.cdata*): ...
---@param start function
---@param ... any
---@return mc.Job
function job.start_by(call, operation, finish, start, ...)
  local arguments, count, out = { ... }, select("#", ...) + 1, ffi.new("mc_job *[1]")
  arguments[count] = out
  call(operation, start, unpack(arguments, 1, count))
  local running = ffi.gc(out[0], C.mc_job_free)
  C.mc_job_owe_report(running, true)
  local state = { operation = operation, running = running, finish = finish, waiters = 0 }
  return setmetatable({ _state = state }, metatable)
end

---@param operation string
---@param finish fun(running: ffi.cdata*): ... called once, when the job has ended; gives its results or raises
---@param start function in C
---@param ... any its arguments but the last
---@return mc.Job
function job.start(operation, finish, start, ...)
  return job.start_by(native.call, operation, finish, start, ...)
end

---`step` of a call's results or, if the call gave a job, the same job with that step added to its end.
---@param step function
---@param ... any
---@return any ...
function job.continue(step, ...)
  local started = ...
  if not job.is_job(started) then return step(...) end
  local finish = started._state.finish
  started._state.finish = function(running) return job.continue(step, finish(running)) end
  return started
end

---`value:method(argument)`, now or at the end of the job that `value` is.
---@param value any
---@param method string
---@param argument any
---@return any
function job.after(value, method, argument)
  if not job.is_job(value) then return value[method](value, argument) end
  return job.continue(function(result) return result[method](result, argument) end, value)
end

local flag, number, integer = ffi.new("bool[1]"), ffi.new("double[1]"), ffi.new("int[1]")

---Takes the results or the error of a job that has ended.
---@param state mc.JobState
local function conclude(state)
  local function keep(succeeded, ...)
    if succeeded then
      state.results = { ... }
    else -- less the place and the operation, which each `wait` adds for itself
      local message = tostring((...))
      state.problem = message:match("^[%w_]+: (.*)$") or message:match(":%d+: [%w_]+: (.*)$") or message
    end
  end
  keep(pcall(state.finish, state.running))
  state.finish = nil
end

---A job that ran out of memory gets a second try after a collection, as any other call does.
---@param state mc.JobState
---@return boolean
local function restarts(state)
  if state.retried or not C.mc_job_can_retry(state.running) then return false end
  state.retried = true
  collectgarbage()
  collectgarbage() -- what the first round's finalizers let go
  C.mc_release_cached()
  native.check(state.operation, C.mc_job_retry(state.running))
  return true
end

---Blocks for at most `seconds`. Once the job has ended and nobody needs its descriptor, this closes it.
---@param state mc.JobState
---@param seconds number
---@return boolean ended
local function has_ended(state, seconds)
  if state.finish then
    native.check(state.operation, C.mc_job_wait(state.running, seconds, flag))
    if not flag[0] or restarts(state) then return false end
    conclude(state)
  end
  if state.waiters == 0 and not state.shows_descriptor then C.mc_job_close_fd(state.running) end
  return true
end

---@param operation string
---@param self any
---@return mc.JobState
local function state_of(operation, self)
  if not job.is_job(self) then
    errors.raise(operation, "expected a job, got %s; call it as job:%s()", errors.show(self), operation)
  end
  return self._state
end

---@param state mc.JobState
---@return integer
local function descriptor_of(state)
  native.call(state.operation, C.mc_job_fd, state.running, integer)
  return integer[0]
end

---@return mc.Host?
local function yielding_host()
  for _, host in ipairs(HOSTS) do
    if host.can_yield() then return host end
  end
end

---@param state mc.JobState
---@param host mc.Host
---@param seconds number
---@param waited number
local function pause(state, host, seconds, waited)
  state.waiters = state.waiters + 1
  local paused, problem = pcall(host.pause, seconds, waited, function() return descriptor_of(state) end)
  state.waiters = state.waiters - 1
  if paused then return end
  if state.waiters == 0 and not state.shows_descriptor then C.mc_job_close_fd(state.running) end
  error(problem, 0) -- such as a cancelled fiber's
end

---The call's results, or its error, as often as asked. After `timeout` seconds it gives nil and "timeout", and the job
---runs on. Under Tarantool and nginx, other fibers and requests run meanwhile.
---@param timeout? number none by default
---@return any ...
function Job:wait(timeout)
  local state = state_of("wait", self)
  local limit = type(timeout) == "nil" and math.huge or check.number("wait", "the timeout", timeout)
  if limit < 0 or limit ~= limit then errors.raise("wait", "the timeout must be 0 or more, got %s", limit) end
  local start, host = C.mc_clock(), yielding_host()
  while not has_ended(state, 0) do
    local waited = C.mc_clock() - start
    if waited >= limit then return nil, "timeout" end
    if host then
      pause(state, host, math.min(limit - waited, LONGEST_PAUSE), waited)
    else
      has_ended(state, math.min(limit - waited, LONGEST_BLOCK))
    end
  end
  if state.results then return unpack(state.results) end
  C.mc_job_owe_report(state.running, false)
  errors.raise(state.operation, "%s", state.problem)
end
jit.off(Job.wait) -- a compiled loop never looks at hooks

---Waits for every job that writes a file, as exit would, and prints the failures that no `wait` has raised.
---@return boolean saved whether there was never such a failure
function job.finish_files()
  repeat until C.mc_file_jobs_wait(LONGEST_BLOCK)
  return C.mc_file_jobs_report() == 0
end
jit.off(job.finish_files)

---Keeps exit from waiting for them.
function job.cancel_files() C.mc_file_jobs_cancel() end

---Whether the job has ended, with results, with an error or cancelled, so that `wait` returns at once.
---@return boolean
function Job:done() return has_ended(state_of("done", self), 0) end

---An estimate that never falls, from 0 to 1. It is 1 only once the job has succeeded.
---@return number
function Job:progress()
  local state = state_of("progress", self)
  native.check(state.operation, C.mc_job_progress(state.running, number))
  return number[0]
end

---Makes the job end soon, after which `wait` raises. A job that has ended stays as it is.
function Job:cancel()
  local state = state_of("cancel", self)
  state.retried = true
  C.mc_job_owe_report(state.running, false)
  native.check(state.operation, C.mc_job_cancel(state.running))
end

local descriptors_shown = 0

---A file descriptor that is readable once the job has ended, for an event loop. Do not read or close it: it closes when
---the job is collected.
---@return integer
function Job:fd()
  local state = state_of("fd", self)
  if not state.shows_descriptor then
    descriptors_shown = descriptors_shown + 1
    if descriptors_shown % DESCRIPTORS_PER_COLLECTION == 0 then collectgarbage() end -- it cannot see descriptors
  end
  state.shows_descriptor = true
  return descriptor_of(state)
end

return job
