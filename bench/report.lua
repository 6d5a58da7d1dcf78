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

---How each kind of target is written, and the seconds that it allows a row; none without a peer.
---@type { key: string, unit: string, allowed: fun(figure: number, row: bench.Row): number? }[]
local KINDS = {
  { key = "speedup", unit = "x peer", allowed = function(n, row) return row.peers[1] and row.peers[1].seconds / n end },
  { key = "floor", unit = "x floor", allowed = function(n, row) return n * row.floor end },
  { key = "forward", unit = "x forward", allowed = function(n, row) return n * row.timing.outcome.forward_seconds end },
  { key = "milliseconds", unit = "ms", allowed = function(n) return n / 1e3 end },
  { key = "microseconds", unit = "us", allowed = function(n) return n / 1e6 end },
}

---@param target bench.Target
---@return string
local function describe(target)
  local texts = {}
  for _, kind in ipairs(KINDS) do
    if target[kind.key] then texts[#texts + 1] = ("%.4g %s"):format(target[kind.key], kind.unit) end
  end
  return #texts > 0 and table.concat(texts, ", ") or "-"
end

---@param row bench.Row
---@param target bench.Target
---@return "met"|"missed"|"no peer"|"-"
local function judge(row, target)
  local verdict = next(target) and "met" or "-"
  for _, kind in ipairs(KINDS) do
    if target[kind.key] then
      local allowed = kind.allowed(target[kind.key], row)
      if allowed and row.timing.seconds > allowed then return "missed" end
      if not allowed then verdict = "no peer" end
    end
  end
  return verdict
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
  for column = 1, #lines[1] do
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

---@param workloads bench.Workload[]
function report.print_targets(workloads)
  local lines = { { "workload", "cpu", "cuda", "scratch MB" } }
  for _, workload in ipairs(workloads) do
    local cpu, cuda, limit = workload.targets.cpu, workload.targets.cuda, workload.scratch_limit
    table.insert(lines, {
      workload.name, cpu and describe(cpu) or "not run", cuda and describe(cuda) or "not run",
      limit and ("%.1f"):format(limit / 1e6) or "-",
    })
  end
  print_table(lines)
end

---@param rows bench.Row[]
---@param device string
---@return boolean passed no target was missed and no result is wrong
---@return integer unjudged how many targets lack a peer
function report.print(rows, device)
  local lines, notes, passed, unjudged = { HEADINGS }, {}, true, 0
  for _, row in ipairs(rows) do
    local name, timing, peer, faults = row.workload.name, row.timing, row.peers[1], faults_of(row)
    local target, forward = row.workload.targets[device], timing.outcome.forward_seconds
    local verdict = judge(row, target)
    if verdict == "no peer" then unjudged = unjudged + 1 end
    for _, fault in ipairs(faults) do table.insert(notes, name .. ": " .. fault) end
    if timing.outcome.note then table.insert(notes, name .. ": " .. timing.outcome.note) end
    if forward then
      notes[#notes + 1] = ("%s: %.2f x forward (%s ms)"):format(name, timing.seconds / forward, milliseconds(forward))
    end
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
      describe(target),
      verdict,
      ("%.1f"):format(timing.scratch_bytes / 1e6),
      timing.outcome.summary .. (#faults > 0 and " (see below)" or is_compared and " (as the peer)" or ""),
    })
  end
  print_table(lines)
  if #notes > 0 then print("\n" .. table.concat(notes, "\n")) end
  return passed, unjudged
end

return report
