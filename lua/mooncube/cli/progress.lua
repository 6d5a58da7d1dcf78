---A progress bar on the standard error, if that is a terminal.
local mc = require "mooncube"

local report = require "mooncube.cli.report"
local system = require "mooncube.cli.system"

local WIDTH = 20
local ERASE_LINE, NO_WRAP, WRAP = "\r\27[K", "\27[?7l", "\27[?7h"

---@class mc.cli.Progress
---@field total integer inputs
---@field finished integer
---@field timed integer the finished inputs that took work
---@field start number
---@field visible boolean
local Progress = {}
Progress.__index = Progress

---@param total integer
---@return mc.cli.Progress
function Progress.new(total)
  local fields = { total = total, finished = 0, timed = 0, start = mc.clock() }
  fields.visible = system.errors_go_to_terminal()
  return setmetatable(fields, Progress)
end

---@param share number of the present input that is done
---@return string
function Progress:time_left(share)
  if self.timed + share == 0 then return "" end
  local seconds = math.ceil((mc.clock() - self.start) / (self.timed + share) * (self.total - self.finished - share))
  return (", %d:%02d left"):format(math.floor(seconds / 60), seconds % 60)
end

---@param activity string such as "reading"
---@param path string
---@param share? number of this input that is done
function Progress:show(activity, path, share)
  if not self.visible then return end
  share = share or 0
  local filled = math.floor(WIDTH * (self.finished + share) / self.total)
  local bar = ("#"):rep(filled) .. ("-"):rep(WIDTH - filled)
  local line = ("[%s] %d/%d%s  %s %s"):format(bar, self.finished, self.total, self:time_left(share), activity, path)
  -- A line that wrapped could not be erased. One write, so that a kill cannot leave wrapping off.
  io.stderr:write(ERASE_LINE .. NO_WRAP .. report.one_line(line) .. WRAP)
end

---Counts an input, and erases the bar so that its result can be printed.
---@param skipped boolean
function Progress:advance(skipped)
  self.finished, self.timed = self.finished + 1, self.timed + (skipped and 0 or 1)
  if self.visible then io.stderr:write(ERASE_LINE) end
end

return Progress
