-- Usage: luajit spec/memory/sweep.lua WAY DEVICE FOLDER GROUP [CALL]
-- WAY is refuse, limit or heap. WATCHED lists how the names of the libraries whose allocations count begin.
-- Runs a group of calls.lua short of memory. Prints a line for each fault, then how many calls raised an error.
local effort = require "spec.support.effort"
local ffi = require "ffi"
local files = require "spec.support.files"
local lfs = require "lfs"
local mc = require "mooncube"
local native = require "mooncube.core.native"

local way, device, folder, group, only = ...
mc.set_device(device)
mc.set_threads(way == "heap" and 1 or 3) -- each thread has a little scratch
io.stdout:setvbuf("no") -- a buffer would look like a leak

ffi.cdef [[
void scarce_watch(const char *prefix);
long scarce_refuse(long first, long last);
long scarce_blocks(void);
double scarce_heap_rise(void);
int setenv(const char *name, const char *value, int overwrite);
]]
local scarce = ffi.load(files.build .. "/spec/native/libscarce_memory.so")
ffi.C.setenv("TMPDIR", folder, 1) -- so that what the compiler leaves is seen

local function watch()
  for prefix in os.getenv("WATCHED"):gmatch("%S+") do scarce.scarce_watch(prefix) end
end

-- A string that is equal for equal arrays, volumes, meshes and tables of them.
local function digest(value)
  if mc.is_array(value) then return value.dtype .. table.concat(value.shape, " ") .. value:tobytes() end
  if type(value) ~= "table" then return type(value) == "function" and "" or tostring(value) end
  local parts = {}
  for key, entry in pairs(value) do parts[#parts + 1] = key .. "=" .. digest(entry) end
  table.sort(parts)
  return table.concat(parts, ",")
end

local function contents(path)
  if lfs.attributes(path, "mode") == "directory" then
    local found = {}
    for _, name in ipairs(files.list(path)) do found[name] = contents(path .. "/" .. name) end
    return found
  end
  return files.read(path)
end

local function empty(path)
  for _, name in ipairs(files.list(path)) do
    if lfs.attributes(path .. "/" .. name, "mode") == "directory" then empty(path .. "/" .. name) end
    assert(os.remove(path .. "/" .. name))
  end
end

-- The sockets of the DICOM helper come and go with time. Its own spec counts them.
local function open_files()
  local count = 0
  for _, name in ipairs(files.list("/proc/self/fd")) do
    if lfs.attributes("/proc/self/fd/" .. name, "mode") ~= "socket" then count = count + 1 end
  end
  return count
end

local function holdings()
  jit.flush() -- traces keep objects alive
  mc.release_memory()
  local compiles = group == "compilation" or device ~= "cpu" -- and compiled code stays loaded
  return { bytes = native.C.mc_native_bytes(), descriptors = open_files(),
    blocks = compiles and 0 or tonumber(scarce.scarce_blocks()) }
end

local function evaluate(value)
  if mc.is_array(value) then value:eval() end
  for _, entry in pairs(type(value) == "table" and value or {}) do evaluate(entry) end
  return value
end

local raised = 0

local function sweep(name, make)
  local scale = way == "limit" and 4 or way == "heap" and 9 or 1
  local function report(format, ...) print(name .. ": " .. format:format(...)) end

  -- Gives a function that makes the call, and one that describes its inputs and the folder.
  local function prepare()
    empty(folder)
    local inputs = { make(scale, folder) }
    local call = table.remove(inputs, 1)
    return function() return evaluate(call()) end, function() return digest({ inputs, contents(folder) }) end
  end

  local untouched, right
  do
    local call, state = prepare()
    untouched = state()
    right = digest(call()) .. state()
  end
  watch()

  -- Makes the call between `starve` and `relent`, which is told the error. Gives what `relent` gives.
  local function try(label, starve, relent)
    local call, state = prepare()
    starve()
    local succeeded, result = pcall(call)
    local answer = relent(not succeeded and result)
    if not succeeded then
      raised = raised + 1
      local cause = tostring(result):gsub("%S*/%S*", "")
      if not cause:find("memory") or cause:find("damaged") then report("%s: the error is %s", label, result) end
      if state() ~= untouched then report("%s: the failed call changed something", label) end
      succeeded, result = pcall(call)
      if not succeeded then report("%s: the next call failed: %s", label, result) end
    end
    if succeeded and digest(result) .. state() ~= right then report("%s: the result is wrong", label) end
    return answer
  end

  local ways = {}

  -- A lone failure is mostly hidden by the retry, which shows that the first attempt did no harm.
  function ways.refuse()
    for _, span in ipairs({ 0, 2 ^ 40 }) do
      local n = 0
      repeat
        n = effort.next_sample(n)
        local refusals = try((span == 0 and "allocation %d" or "allocations from %d"):format(n),
          function() scarce.scarce_refuse(n, n + span) end, function() return scarce.scarce_refuse(0, 0) end)
      until refusals == 0
    end
  end

  -- The spare bytes start at none, and grow past each request that is refused until the call fits.
  function ways.limit()
    local spare_bytes, in_use = 0, nil
    repeat
      local refusal = try(("%d spare bytes"):format(spare_bytes), function()
        mc.release_memory()
        in_use = mc.stats({ reset_peak = true }).live_bytes
        mc.set_memory_limit(math.max(1, in_use + spare_bytes))
      end, function(problem)
        local stats = mc.stats()
        mc.set_memory_limit(nil)
        local most = math.max(stats.peak_bytes, stats.live_bytes + stats.cached_bytes)
        if most > in_use + spare_bytes then report("%d bytes under a limit of %d", most, in_use + spare_bytes) end
        return problem
      end)
      local more, used = tostring(refusal):match("(%d+) bytes more would pass the limit of %d+ %((%d+) in use")
      if refusal and not more then return report("the error does not name the limit: %s", refusal) end
      spare_bytes = more and math.max(more + used - in_use, math.ceil(1.1 * spare_bytes))
    until not spare_bytes
  end

  -- What malloc gives does not count towards the limit, so it must stay small when the data is large.
  function ways.heap()
    local rise = try("the heap", scarce.scarce_heap_rise, function() return scarce.scarce_heap_rise() end)
    if rise > 2 ^ 19 then report("%d bytes are not counted", rise) end
  end

  if way == "heap" then return ways.heap() end
  local before = holdings()
  ways[way]()
  for what, amount in pairs(holdings()) do
    if amount > before[what] then report("leaked %d %s", amount - before[what], what) end
  end
end

for name, make in pairs(require("spec.memory.calls")[group]) do
  if name == (only or name) then sweep(name, make) end
end
print(raised .. " raised")
