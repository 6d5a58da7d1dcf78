---The library's messages name the options of Lua calls. This puts them in terms of flags.
local wording = {}

---A pattern, and what replaces it.
local PHRASES = {
  { "^index must", "--index must" },
  { "pick one with index", "pick one with --index" },
  { "set series to", "set --series to" },
  { "set dataset to", "set --dataset to" },
  { "give its shape and dtype", "give its --shape and --dtype" },
  { "give an offset", "give an --offset" },
  { "outside_folder = true, or the flag ", "" },
  { "pass spacing", "pass --spacing" },
  { ": set spacing", ": set --spacing" },
  { "; map = true leaves .*", "; --crop takes a part of the volume, and --max-memory a few planes at a time" },
  { "; set its unit if you know it", "; name the input's with --unit" },
  { "; set it to ", "; set --unit to " },
}

---@param message string
---@return string
function wording.for_flags(message)
  for _, phrase in ipairs(PHRASES) do message = message:gsub(phrase[1], phrase[2], 1) end
  return message
end

return wording
