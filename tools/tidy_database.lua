---Usage: luajit tools/tidy_database.lua INPUT.json OUTPUT.json < paths
---Keeps one compile command for each C file named on standard input, and prints the files that have one.
---clang-tidy would otherwise check a CPU kernel once for each instruction set.
local json = require "dkjson"

local input = assert(io.open(arg[1]))
local entries = assert(json.decode(input:read("*a")))
input:close()

---The file's AVX2 command, which most processors run, or else its first.
---@param path string relative to the checkout
---@return table?
local function entry_for(path)
  local chosen
  for _, entry in ipairs(entries) do
    local same_file = entry.file:sub(-#path - 1) == "/" .. path
    if same_file and (not chosen or entry.command:find("MC_ISA=avx2", 1, true)) then chosen = entry end
  end
  return chosen
end

local kept = {}
for path in io.lines() do
  local entry = entry_for(path)
  if entry then
    kept[#kept + 1] = entry
  else
    io.stderr:write(path, " is not built on this machine, so clang-tidy skips it\n")
  end
end

local output = assert(io.open(arg[2], "w"))
assert(output:write(json.encode(kept)))
assert(output:close())
for _, entry in ipairs(kept) do print(entry.file) end
