---Arrays as text: aligned, and shortened when large.
local handle = require "mooncube.core.handle"
local native = require "mooncube.core.native"
local view = require "mooncube.array.view"

local MOST_SHOWN = 1000 -- elements, above which the middles of long axes are left out
local AT_EACH_END = 3
local LINE_WIDTH = 80
local DIGITS = { float16 = 4, float32 = 6, float64 = 8 }
local GAP = "..."

---@param value any
---@param dtype mc.Dtype
---@param format? string for a float, in place of the usual one
---@return string
local function show_element(value, dtype, format)
  if type(value) ~= "number" then return (tostring(value):gsub("U?LL$", "")) end
  return (format or DIGITS[dtype] and "%." .. DIGITS[dtype] .. "g" or "%.0f"):format(value)
end

---How many entries to keep at each end of each axis, so that at most MOST_SHOWN remain.
---@param shape integer[]
---@return table<integer, integer> ends only for the axes that are shortened
local function plan_gaps(shape)
  local ends = {}
  local function shown()
    local count = 1
    for axis, extent in ipairs(shape) do count = count * (ends[axis] and 2 * ends[axis] or extent) end
    return count
  end
  if shown() <= MOST_SHOWN then return ends end
  for axis, extent in ipairs(shape) do ends[axis] = extent > 2 * AT_EACH_END and AT_EACH_END or nil end
  for axis, extent in ipairs(shape) do
    if extent > 2 and shown() > MOST_SHOWN then ends[axis] = 1 end
  end
  return ends
end

---Reads only the corners that will be shown, so a lazy field stays lazy.
---@param a mc.Array
---@param ends table<integer, integer>
---@param axis integer the first that may still need shortening
---@return any nested with GAP where entries are left out
local function read_corners(a, ends, axis)
  while axis <= a.ndim and not ends[axis] do axis = axis + 1 end
  if axis > a.ndim then return a:totable() end
  local function corner(range)
    return read_corners(view.slice("tostring", a, { [axis] = range }, axis), ends, axis + 1)
  end
  local function join(head, tail, depth)
    if depth == axis then head[#head + 1] = GAP end
    for index, entry in ipairs(tail) do
      if depth == axis then
        head[#head + 1] = entry
      else
        join(head[index], entry, depth + 1)
      end
    end
    return head
  end
  return join(corner({ 1, ends[axis] }), corner({ -ends[axis], -1 }), 1)
end

---Whether some float in nested lists would be shown with an exponent.
---@param list table
---@param dtype mc.Dtype
---@return boolean
local function needs_exponents(list, dtype)
  for _, entry in ipairs(list) do
    if type(entry) == "table" and needs_exponents(entry, dtype) then return true end
    if type(entry) == "number" and show_element(entry, dtype):find("e") then return true end
  end
  return false
end

---Replaces the elements by their text, and gives the most characters before and from the decimal point.
---@param list table
---@param dtype mc.Dtype
---@param format? string
---@return integer before
---@return integer after
local function spell(list, dtype, format)
  local before, after = 0, 0
  for index, entry in ipairs(list) do
    local before_point, rest = 0, 0
    if type(entry) == "table" then
      before_point, rest = spell(entry, dtype, format)
    elseif not rawequal(entry, GAP) then
      list[index] = show_element(entry, dtype, format)
      before_point = #list[index]:match("^[^.]*")
      rest = #list[index] - before_point
    end
    before, after = math.max(before, before_point), math.max(after, rest)
  end
  return before, after
end

---@param list table
---@param depth integer
---@param ndim integer
---@param align fun(text: string): string
---@return string
local function lay_out(list, depth, ndim, align)
  local texts, indent = {}, (" "):rep(depth)
  if depth < ndim then
    for index, entry in ipairs(list) do
      texts[index] = entry == GAP and GAP or lay_out(entry, depth + 1, ndim, align)
    end
    return "{" .. table.concat(texts, "," .. ("\n"):rep(math.min(2, ndim - depth)) .. indent) .. "}"
  end
  local column = depth
  for index, entry in ipairs(list) do
    local text = entry == GAP and GAP or align(entry)
    local wraps = index > 1 and column + #text + 3 > LINE_WIDTH
    texts[index] = (index == 1 and "" or wraps and ",\n" .. indent or ", ") .. text
    column = (wraps and depth or column + 2) + #text
  end
  return "{" .. table.concat(texts) .. "}"
end

---@param a mc.Array
---@return string
function handle.metatable.__tostring(a)
  if handle.is_freed(a) then return "freed array" end
  if native.is_tracked(a) then a = a:stop_gradient() end
  local shape, dtype = a.shape, a.dtype
  local title = ("%s, %s, %s"):format(handle.show(a), dtype, a.device)
  if #shape == 0 then return ("%s (%s, %s)"):format(show_element(a:item(), dtype), dtype, a.device) end
  if a.size == 0 then return title .. "\n{}" end

  local nested = read_corners(a, plan_gaps(shape), 1)
  local is_short_list = #shape == 1 and #nested <= 2 * AT_EACH_END + 1
  local format = not is_short_list and needs_exponents(nested, dtype) and "%." .. DIGITS[dtype] - 1 .. "e" or nil
  local before, after = spell(nested, dtype, format)
  return title .. "\n" .. lay_out(nested, 1, #shape, function(text)
    if is_short_list then return text end
    local before_point = #text:match("^[^.]*")
    return (" "):rep(before - before_point) .. text .. (" "):rep(after - (#text - before_point))
  end)
end

return {}
