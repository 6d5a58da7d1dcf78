---Finding files.
local check = require "mooncube.core.check"
local ffi = require "ffi"
local native = require "mooncube.core.native"

local C = native.C

---The public functions.
local api = {}

---The paths that match a shell pattern with `*`, `?` and `[...]`, sorted by their bytes. Wildcards do not match
---a slash or a name's leading dot, and a backslash makes the next character plain. No match gives an empty list.
---@param pattern string such as "scans/*.nii.gz"
---@return string[]
function api.glob(pattern)
  local out = ffi.new("mc_matches *[1]")
  native.call("glob", C.mc_glob, check.text("glob", "the pattern", pattern), out)
  local matches, paths = ffi.gc(out[0], C.mc_matches_free), {}
  while true do
    local path = C.mc_match(matches, #paths)
    if path == nil then break end
    paths[#paths + 1] = ffi.string(path)
  end
  C.mc_matches_free(ffi.gc(matches, nil))
  return paths
end

return { api = api }
