---Judges the figures and prints them as a Markdown table.
local report = {}

---@class bench.Row
---@field workload bench.Workload
---@field timing bench.Timing
---@field floor number seconds to read the input and write the output once
---@field peers bench.Peer[] fastest first

local HEADINGS = {
  "workload", "ms", "fastest peer", "peer ms", "speed-up", "floor ms", "x floor", "required", "verdict", "scratch MB",
  "result",
}

---@param seconds number
---@return string
local function milliseconds(seconds)
  return (seconds < 1e-5 and "%.5f" or seconds < 0.01 and "%.3f" or "%.1f"):format(seconds * 1e3)
end

---@param row bench.Row
---@param target bench.Target
---@return string required
---@return string verdict
local function judge(row, target)
  local seconds, peer = row.timing.seconds, row.peers[1]
  if target.floor then
    return ("%.1f x floor"):format(target.floor), seconds <= target.floor * row.floor and "met" or "missed"
  end
  local forward = row.timing.outcome.forward_seconds
  if target.forward and forward then
    local verdict = ("%.2f of %s ms"):format(seconds / forward, milliseconds(forward))
    local is_met = seconds <= target.forward * forward
    return ("%g x forward: %s"):format(target.forward, verdict), is_met and "met" or "missed"
  end
  if target.microseconds then
    return ("%g us"):format(target.microseconds), seconds * 1e6 <= target.microseconds and "met" or "missed"
  end
  if target.milliseconds then
    return ("%g ms"):format(target.milliseconds), seconds * 1e3 <= target.milliseconds and "met" or "missed"
  end
  if not target.speedup then return "-", "-" end
  local required = ("%g x peer"):format(target.speedup)
  if not peer then return required, "no peer" end
  return required, peer.seconds >= target.speedup * seconds and "met" or "missed"
end

---What is wrong with a row, speed aside.
---@param row bench.Row
---@return string[]
local function faults_of(row)
  local faults, limit = { row.timing.outcome.fault }, row.workload.scratch_limit
  for _, peer in ipairs(row.peers) do
    local differs = peer.summary ~= "" and peer.summary ~= row.timing.outcome.summary
    if differs then table.insert(faults, peer.name .. " gives " .. peer.summary) end
  end
  if limit and row.timing.scratch_bytes >= limit then
    table.insert(faults, ("scratch should be under %.1f MB"):format(limit / 1e6))
  end
  return faults
end

---@param lines string[][] the headings, then the rows
local function print_table(lines)
  local rule = {}
  for column = 1, #HEADINGS do
    local width = 3
    for _, cells in ipairs(lines) do width = math.max(width, #cells[column]) end
    rule[column] = ("-"):rep(width)
  end
  table.insert(lines, 2, rule)
  for _, cells in ipairs(lines) do
    local padded = {}
    for column, cell in ipairs(cells) do padded[column] = cell .. (" "):rep(#rule[column] - #cell) end
    print("| " .. table.concat(padded, " | ") .. " |")
  end
end

---@param rows bench.Row[]
---@param device string
---@return boolean passed no target was missed and no result is wrong
function report.print(rows, device)
  local lines, notes, passed = { HEADINGS }, {}, true
  for _, row in ipairs(rows) do
    local name, timing, peer, faults = row.workload.name, row.timing, row.peers[1], faults_of(row)
    local required, verdict = judge(row, row.workload.targets[device])
    for _, fault in ipairs(faults) do table.insert(notes, name .. ": " .. fault) end
    if timing.outcome.note then table.insert(notes, name .. ": " .. timing.outcome.note) end
    local is_compared = peer and peer.summary ~= ""
    passed = passed and verdict ~= "missed" and #faults == 0
    table.insert(lines, {
      name,
      milliseconds(timing.seconds),
      peer and peer.name or "-",
      peer and milliseconds(peer.seconds) or "-",
      peer and ("%.2f"):format(peer.seconds / timing.seconds) or "-",
      milliseconds(row.floor),
      ("%.2f"):format(timing.seconds / row.floor),
      required,
      verdict,
      ("%.1f"):format(timing.scratch_bytes / 1e6),
      timing.outcome.summary .. (#faults > 0 and " (see below)" or is_compared and " (as the peer)" or ""),
    })
  end
  print_table(lines)
  if #notes > 0 then print("\n" .. table.concat(notes, "\n")) end
  return passed
end

return report
