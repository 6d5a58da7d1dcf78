---A line on the standard error, if that is a terminal, with the stage that the command is at and a bar.
local mc = require "mooncube"

local ffi = require "ffi"
local native = require "mooncube.core.native"
local report = require "mooncube.cli.report"
local system = require "mooncube.cli.system"

local C = native.C

---One input that takes less than this shows nothing.
local QUIET_SECONDS, REFRESH_SECONDS = 1, 0.1
---About how many passes over its data an activity makes. One that counts them itself has 1. Any other has a bar that
---only sweeps to show life.
local PASSES = {
  smoothing = 3, meshing = 3, relaxing = 1, simplifying = 1, checking = 32, drawing = 16, streaming = 1,
}

---@class mc.cli.Progress
---@field total integer inputs
---@field finished integer
---@field timed integer the finished inputs that took work
---@field start number
---@field visible boolean
local Progress = {}
Progress.__index = Progress

---Shows the present stage again, with a share.
---@type fun(share: number)?
local update

local function hide()
  if update then C.mc_progress_hide() end
  update = nil
end

---Whatever `report` prints erases the line, until the next stage.
---@param total integer
---@return mc.cli.Progress
function Progress.new(total)
  local fields = { total = total, finished = 0, timed = 0, start = mc.clock() }
  fields.visible = system.errors_go_to_terminal()
  report.before_printing = hide
  return setmetatable(fields, Progress)
end

---@param share number of the present input that is done
---@return string
function Progress:time_left(share)
  if self.timed + share == 0 then return "" end
  local seconds = math.ceil((mc.clock() - self.start) / (self.timed + share) * (self.total - self.finished - share))
  return (", %d:%02d left"):format(math.floor(seconds / 60), seconds % 60)
end

---The bar is of the stage if there is one input, and otherwise of them all.
---@param activity string such as "reading"
---@param path string
---@param share? number of this input that is done, if the stage is all of its work
function Progress:show(activity, path, share)
  if not self.visible then return end
  local text, stage = activity .. " " .. path, ffi.new("mc_progress_stage") --[[@as any]]
  stage.start = self.start
  if self.total > 1 or share then
    text = ("%d/%d%s  %s"):format(self.finished, self.total, self:time_left(share or 0), text)
    stage.done = (self.finished + (share or 0)) / self.total
  else
    stage.delay, stage.passes, stage.share = QUIET_SECONDS, PASSES[activity] or 0, 1
    stage.shows_percent, stage.is_unmeasured = stage.passes > 0, stage.passes == 0
  end
  function update(done)
    if stage.delay > 0 and done > 0 then
      stage.done, stage.share, stage.shows_percent, stage.is_unmeasured = done, 0, true, false
    end
    C.mc_progress_show(report.one_line(text), stage)
  end
  update(0)
end

---Waits for a job that is the present stage.
---@param job mc.Job
---@return any ... its results
function Progress.wait(job)
  while update and not job:done() do
    update(job:progress())
    job:wait(REFRESH_SECONDS)
  end
  return job:wait()
end

---Counts an input, and erases the line.
---@param skipped? boolean
function Progress:advance(skipped)
  self.finished, self.timed = self.finished + 1, self.timed + (skipped and 0 or 1)
  hide()
end

return Progress
