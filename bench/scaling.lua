---Times workloads on the CPU with more and more threads, and prints one table.
local mc = require "mooncube"
local measure = require "bench.measure"

local scaling = {}

---@param most integer
---@return integer[] counts the powers of two below it, and itself
local function thread_counts(most)
  local counts = {}
  for power = 0, math.ceil(math.log(most, 2)) do counts[power + 1] = math.min(2 ^ power, most) end
  return counts
end

---@param cells (string|number)[]
local function print_row(cells) print("| " .. table.concat(cells, " | ") .. " |") end

---The first row is the copy, which shows how far memory lets anything scale.
---@param workloads bench.Workload[]
---@param most integer threads
function scaling.print(workloads, most)
  local counts = thread_counts(most)

  ---@param name string
  ---@param seconds fun(): number
  local function row(name, seconds)
    local cells, alone = { name }, nil
    for _, count in ipairs(counts) do
      mc.set_threads(count)
      local taken = seconds()
      alone = alone or taken
      cells[#cells + 1] = ("%.1f ms (%.1f)"):format(1e3 * taken, alone / taken)
    end
    print_row(cells)
  end

  print_row({ "threads", unpack(counts) })
  print(("| --- "):rep(#counts + 1) .. "|")
  row("moving a GB", function() return 1e9 / measure.copy_rate("cpu") end)
  for _, workload in ipairs(workloads) do
    local job = assert(workload.prepare("cpu"))
    job.release(job.run())
    row(workload.name, function() return measure.median_time(job.run, job.release) end)
    mc.release_memory()
  end
end

return scaling
