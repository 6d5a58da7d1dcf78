---Text that fits a terminal.
local layout = { WIDTH = 80 }

---Breaks text at spaces.
---@param text string
---@param first string what starts the first line
---@param indent? string what starts the others; `first` by default
---@return string
function layout.wrap(text, first, indent)
  local lines, line, gap = {}, first, ""
  for word in text:gmatch("%S+") do
    if gap ~= "" and #line + 1 + #word > layout.WIDTH then
      lines[#lines + 1] = line
      line, gap = indent or first, ""
    end
    line, gap = line .. gap .. word, " "
  end
  lines[#lines + 1] = line
  return table.concat(lines, "\n")
end

---Names in sorted columns.
---@param names string[] this sorts them
---@param width? integer
---@return string
function layout.columns(names, width)
  table.sort(names)
  local widest = 0
  for _, name in ipairs(names) do widest = math.max(widest, #name) end
  local across = math.max(1, math.floor(((width or layout.WIDTH) - 1) / (widest + 2)))
  local rows, lines = math.ceil(#names / across), {}
  for row = 1, rows do
    local line = ""
    for n = row, #names, rows do line = line .. "  " .. names[n] .. (" "):rep(widest - #names[n]) end
    lines[row] = line:gsub(" +$", "")
  end
  return table.concat(lines, "\n")
end

return layout
