---Entries kept between runs: one a line, with CR for a line break inside. Each is appended as it is made, so
---several REPLs can share the file and a crash loses nothing.
local native = require "mooncube.core.native"

local history = { SIZE = 1000 }

local home = os.getenv("HOME")
local path = os.getenv("MOONCUBE_HISTORY") or home and home .. "/.mooncube_history" or ""

---Only its owner may read the file. A history that cannot be written is no reason to stop.
---@param name string
---@param mode string
---@param entries string[]
---@return boolean? written
local function write(name, mode, entries)
  native.C.mc_make_private_file(name)
  local file = io.open(name, mode)
  if not file then return false end
  local lines = {}
  for n, entry in ipairs(entries) do lines[n] = entry:gsub("\n", "\r") .. "\n" end
  local written = file:write(table.concat(lines))
  return file:close() and written ~= nil
end

---The latest entries, oldest first. This also trims a file that has grown long.
---@return string[]
function history.load()
  local file, all = io.open(path), {}
  if not file then return all end
  for line in (file:read("*a") or ""):gmatch("([^\n]-)\r?\n") do
    if line ~= "" then all[#all + 1] = line:gsub("\r", "\n") end
  end
  file:close()
  local latest = { unpack(all, math.max(1, #all - history.SIZE + 1)) }
  if #all > 2 * history.SIZE and write(path .. ".new", "w", latest) then os.rename(path .. ".new", path) end
  return latest
end

---@param entry string
function history.append(entry) write(path, "a", { entry }) end

return history
