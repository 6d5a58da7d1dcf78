---Streams an 8 GiB volume under a limit of 256M, and compares that with reading it and writing the result.
---Usage: luajit bench/stream.lua FOLDER [DEVICE]. The folder needs 11 GiB free, and is left as it was.
local build = os.getenv("MOONCUBE_BUILD") or "build"
package.path = "lua/?.lua;lua/?/init.lua;?.lua;" .. package.path
package.cpath = build .. "/?.so;" .. package.cpath

local mc = require "mooncube"

local process = require "spec.support.process"

local folder, device = assert(arg[1], "usage: luajit bench/stream.lua FOLDER [DEVICE]"), arg[2] or "cpu"
local volume, mesh, copy = folder .. "/stream-bench.raw", folder .. "/stream-bench.ply", folder .. "/stream-bench.copy"
local quote = process.quote

local SIDE, PLANES, PLANES_AT_ONCE, RUNS = 2048, 1024, 16, 3
local MOST_RESIDENT, MOST_RATIO = 320e6, 1.5
local MPIRUN = os.getenv("MPIRUN") or "mpirun"
local COMMAND = ("bin/mooncube mesh %s --shape %d,%d,%d --dtype uint16 --device %s -o %s")
  :format(quote(volume), SIDE, SIDE, PLANES, quote(device), quote(mesh)) .. " --level 30000 --max-memory 256M"

---A gyroid with a period of 1024 samples.
local function make_volume()
  local file, step = assert(io.open(volume, "wb")), 2 * math.pi / 1024
  for first = 0, PLANES - 1, PLANES_AT_ONCE do
    local planes = mc.sample(function(z, y, x)
      return 30000 + 15000 * (mc.sin(x) * mc.cos(y) + mc.sin(y) * mc.cos(z) + mc.sin(z) * mc.cos(x))
    end, {
      shape = { PLANES_AT_ONCE, SIDE, SIDE }, dtype = "uint16", device = "cpu", min = { first * step, 0, 0 },
      max = { (first + PLANES_AT_ONCE - 1) * step, (SIDE - 1) * step, (SIDE - 1) * step },
    })
    assert(file:write(planes.data:tobytes()))
    collectgarbage()
  end
  assert(file:close())
end

---Runs the lines in turn, several times, so that a disk whose speed drifts treats all alike.
---@param lines string[]
---@param cold boolean whether the volume leaves the page cache before each
---@return number[] seconds the median of each
---@return number bytes the most that one process had resident
local function measure(lines, cold)
  local times, resident = {}, 0
  for _ = 1, RUNS do
    for position, line in ipairs(lines) do
      os.remove(mesh)
      os.remove(copy)
      process.check(("sync %s; dd if=%s %s status=none"):format(quote(volume), quote(volume),
        cold and "iflag=nocache count=0" or "of=/dev/null bs=1M"))
      local result = process.run({ "env", "time", "-f", "%e %M", "sh", "-c", line }, { timeout = 3600 })
      assert(result.status == 0, result.output)
      local seconds, kibibytes = result.stderr:match("([%d.]+) (%d+)\n$")
      times[position], resident = times[position] or {}, math.max(resident, kibibytes * 1024)
      table.insert(times[position], tonumber(seconds))
    end
  end
  local medians = {}
  for position, list in ipairs(times) do
    table.sort(list)
    medians[position] = list[math.ceil(RUNS / 2)]
  end
  return medians, resident
end

---@return string
local function checksum() return process.check("cksum <" .. quote(mesh)) end

---A volume larger than memory is never in the cache, so only the time from the disk is bounded.
---@return boolean met
local function compare_with_floor()
  process.check(COMMAND, { timeout = 3600 })
  local met, bytes = true, tonumber(process.check({ "stat", "-c", "%s", mesh }))
  local reading = ("dd if=%s of=/dev/null bs=1M"):format(quote(volume))
  local writing = ("dd if=/dev/zero of=%s bs=1M iflag=count_bytes count=%d"):format(quote(copy), bytes)
  print("| Volume | Read | Write | Streamed | Ratio | Peak resident |\n| --- | --- | --- | --- | --- | --- |")
  for _, cold in ipairs({ true, false }) do
    local times, resident = measure({ reading, writing, COMMAND }, cold)
    local read, write, seconds = unpack(times)
    local ratio = seconds / (read + write)
    print(("| %s | %.2f s | %.2f s for %.0f MB | %.2f s | %.2f | %.0f MB |"):format(cold and "On disk"
      or "In the cache",
      read, write, bytes / 1e6, seconds, ratio, resident / 1e6))
    met = met and (ratio <= MOST_RATIO or not cold) and resident < MOST_RESIDENT
  end
  return met
end

local function show_scaling()
  print("\n| Cores | Threads | Ranks of one thread |\n| --- | --- | --- |")
  local cores, count = tonumber(process.check("nproc")), 1
  while count <= cores do
    local threads = measure({ ("taskset -c 0-%d %s"):format(count - 1, COMMAND) }, false)[1]
    local expected = checksum()
    local ranks = measure({ ("MOONCUBE_THREADS=1 %s -n %d %s --mpi"):format(MPIRUN, count, COMMAND) }, false)[1]
    assert(checksum() == expected, "the ranks wrote another file")
    print(("| %d | %.2f s | %.2f s |"):format(count, threads, ranks))
    count = 2 * count
  end
end

local finished, outcome = pcall(function()
  make_volume()
  local met = compare_with_floor()
  if MPIRUN ~= "" then show_scaling() end
  return met
end)
for _, path in ipairs({ volume, mesh, copy }) do os.remove(path) end
assert(finished, outcome)
os.exit(outcome and 0 or 1)
