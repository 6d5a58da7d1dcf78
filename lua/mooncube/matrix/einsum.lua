---Sums of products in Einstein's notation. Operands are contracted two at a time, by `matmul` where that applies.
local check = require "mooncube.core.check"
local errors = require "mooncube.core.errors"
local handle = require "mooncube.core.handle"
local native = require "mooncube.core.native"
local routine = require "mooncube.matrix.routine"
local view = require "mooncube.array.view"

local api = {}

local MOST_OPERANDS, MOST_AXES = 32, native.C.MC_MAX_AXES

---Up to so many operands, every order is tried. With more, the cheapest pair goes first.
local MOST_SEARCHED = 5

---The labels of the axes that `...` stands for. The last axes of all operands line up with its end.
local ELLIPSIS = "87654321"

---An array, and a character for each of its axes.
---@class mc.Term
---@field array mc.Array
---@field labels string

---@alias mc.LabelExtents table<string, integer>

---@param format string
---@param ... any
local function raise(format, ...) errors.raise("einsum", format, ...) end

---@param labels string
---@param others string
---@return string # the labels that are among the others
local function among(labels, others) return others == "" and "" or (labels:gsub("[^" .. others .. "]", "")) end

---@param labels string
---@param others string
---@return string # the labels that are not
local function without(labels, others) return others == "" and labels or (labels:gsub("[" .. others .. "]", "")) end

---@param labels string
---@param extents mc.LabelExtents
---@return integer
local function size_of(labels, extents)
  local size = 1
  for label in labels:gmatch(".") do size = size * extents[label] end
  return size
end

---@param text string of one operand or of the result
---@return string before the ellipsis
---@return string? after it; nil if there is none
local function split(text)
  local before, dots, after = text:match("^([A-Za-z]*)(%.*)([A-Za-z]*)$")
  if dots ~= "" and dots ~= "..." then
    raise('subscripts are letters and at most one "...", but got %s', errors.show(text))
  end
  return before, dots == "..." and after or nil
end

---@param text string
---@param a mc.Array
---@param number integer
---@return string labels
local function labels_of(text, a, number)
  local before, after = split(text)
  local unnamed = a.ndim - #before - #(after or "")
  if unnamed < 0 or (unnamed > 0 and not after) then
    raise("the subscripts %s do not fit operand %d, an %s", errors.show(text), number, handle.show(a))
  end
  return before .. ELLIPSIS:sub(#ELLIPSIS - unnamed + 1) .. (after or "")
end

---Axes of length 1 broadcast between operands, but not within one.
---@param terms mc.Term[]
---@return mc.LabelExtents
local function measure(terms)
  local extents = {}
  for number, term in ipairs(terms) do
    local own = {}
    for axis, extent in ipairs(term.array.shape) do
      local label = term.labels:sub(axis, axis)
      local known = own[label] or extent ~= 1 and extents[label] ~= 1 and extents[label] or extent
      if known ~= extent then
        raise('"%s" stands for %.0f elements, but for %.0f in operand %d, an %s', label:find("%d") and "..." or label,
          known, extent, number, handle.show(term.array))
      end
      own[label], extents[label] = extent, extent == 1 and extents[label] or extent
    end
  end
  return extents
end

---@param text string? what follows the arrow, if there is one
---@param given string the labels of all operands
---@return string labels
local function result_labels(text, given)
  local unnamed, single = among(ELLIPSIS, given), {}
  if not text then
    for label in given:gmatch("[A-Za-z]") do
      if #among(given, label) == 1 then single[#single + 1] = label:byte() end
    end
    table.sort(single)
    return unnamed .. string.char(unpack(single))
  end
  local before, after = split(text)
  if not after and unnamed ~= "" then raise('the operands have axes under "...", so the result needs one too') end
  local labels = before .. unnamed .. (after or "")
  for label in labels:gmatch(".") do
    if among(given, label) == "" then raise('the result has "%s", but no operand does', label) end
    if #among(labels, label) > 1 then raise('the result has "%s" twice', label) end
  end
  return labels
end

---@param labels string
---@param extents mc.LabelExtents
---@param present string the labels whose extents count; the others get 1
---@return integer[]
local function shape_of(labels, extents, present)
  if #labels > MOST_AXES then raise("it takes an array of %d axes, where %d are the most", #labels, MOST_AXES) end
  local shape = {}
  for label in labels:gmatch(".") do shape[#shape + 1] = present:find(label, 1, true) and extents[label] or 1 end
  return shape
end

---@param term mc.Term
---@param order string all its labels, and perhaps others
---@param shape integer[]
---@return mc.Array
local function arrange(term, order, shape)
  local axes = {}
  for label in order:gmatch(".") do axes[#axes + 1] = term.labels:find(label, 1, true) end
  return view.reshape("einsum", term.array:permute(axes), shape)
end

---Drops the axes of length 1, and keeps the diagonal wherever a label repeats.
---@param term mc.Term
---@return mc.Term
local function simplify(term)
  local shape, a = term.array.shape, term.array:squeeze()
  local labels = term.labels:gsub("()(.)", function(axis, label) return shape[axis] == 1 and "" or label end)
  while true do
    local first, label, second = labels:match("()(.).-()%2")
    if not first then return { array = a, labels = labels } end
    local axes, kept, rest = { first, second }, { a.shape[first] ^ 2 }, label
    for axis, extent in ipairs(a.shape) do
      if axis ~= first and axis ~= second then
        axes[#axes + 1], kept[#kept + 1], rest = axis, extent, rest .. labels:sub(axis, axis)
      end
    end
    a, labels = a:permute(axes):reshape(kept):slice({ 1, -1, a.shape[first] + 1 }), rest
  end
end

---@param term mc.Term
---@param needed string
---@return mc.Term # summed along its other axes
local function sum_out(term, needed)
  local axes = {}
  for label in without(term.labels, needed):gmatch(".") do axes[#axes + 1] = term.labels:find(label, 1, true) end
  return { array = #axes > 0 and term.array:sum(axes) or term.array, labels = among(term.labels, needed) }
end

---@param terms { labels: string }[]
---@param result string
---@param first integer
---@param second integer
---@return any[] others the terms but for those two
---@return string needed the labels of the others and of the result
local function set_apart(terms, result, first, second)
  local others = {}
  for n, term in ipairs(terms) do
    if n ~= first and n ~= second then others[#others + 1], result = term, result .. term.labels end
  end
  return others, result
end

---The pair to contract first.
---@param terms { labels: string }[]
---@param result string
---@param extents mc.LabelExtents
---@return number cost in multiplications
---@return integer first
---@return integer second
local function choose_pair(terms, result, extents)
  local least, chosen_first, chosen_second = math.huge, 1, 2
  for second = 2, #terms do
    for first = 1, second - 1 do
      local own = without(terms[second].labels, terms[first].labels)
      local labels = terms[first].labels .. own
      local cost = size_of(labels, extents)
      if #terms > MOST_SEARCHED then
        cost = own == terms[second].labels and cost * 2 ^ 200 or cost -- outer products wait
      elseif #terms > 2 and cost < least then
        local others, needed = set_apart(terms, result, first, second)
        others[#others + 1] = { labels = among(labels, needed) }
        cost = cost + choose_pair(others, result, extents)
      end
      if cost < least then least, chosen_first, chosen_second = cost, first, second end
    end
  end
  return least, chosen_first, chosen_second
end

---@param a mc.Term
---@param b mc.Term
---@param needed string it has every label that only one of them does
---@param extents mc.LabelExtents
---@return mc.Term
local function contract(a, b, needed, extents)
  local shared = among(a.labels, b.labels)
  local batch, summed = among(shared, needed), without(shared, needed)
  local rows, columns = without(a.labels, shared), without(b.labels, shared)
  if summed == "" or rows .. columns == "" then
    local labels = a.labels .. columns
    local product = arrange(a, labels, shape_of(labels, extents, a.labels))
      * arrange(b, labels, shape_of(labels, extents, b.labels))
    return sum_out({ array = product, labels = labels }, needed)
  end
  local labels, count, inner = batch .. rows .. columns, size_of(batch, extents), size_of(summed, extents)
  local shape = shape_of(labels, extents, labels)
  local left = arrange(a, batch .. rows .. summed, { count, size_of(rows, extents), inner })
  local right = arrange(b, batch .. summed .. columns, { count, inner, size_of(columns, extents) })
  return { array = routine.run("einsum", "matmul", nil, left, right):reshape(shape), labels = labels }
end

---Multiplies the operands, and sums over the letters that the result lacks: `"ij,jk->ik"` is the matrix product. A
---letter that repeats in one operand takes the diagonal, and `...` stands for other axes, which broadcast. With no
---arrow, the result has those and then, in the order of the alphabet, the letters that occur once.
---@param subscripts string
---@param ... mc.Operand
---@return mc.Array
function api.einsum(subscripts, ...)
  subscripts = check.text("einsum", "the subscripts", subscripts):gsub("%s", "")
  local inputs, output = subscripts:match("^(.-)%->(.*)$")
  local lists, count = (inputs or subscripts) .. ",", select("#", ...)
  local expected = select(2, lists:gsub(",", ""))
  if count ~= expected then raise("the subscripts are for %d operands, but got %d", expected, count) end
  if count > MOST_OPERANDS then raise("it takes at most %d operands, not %d", MOST_OPERANDS, count) end
  local operands, terms, given = { routine.operands("einsum", ...) }, {}, ""
  local dtype, working = routine.product_types(unpack(operands))
  for text in lists:gmatch("([^,]*),") do
    local a = operands[#terms + 1]
    local labels = labels_of(text, a, #terms + 1)
    terms[#terms + 1] = { array = a.dtype == working and a or a:astype(working), labels = labels }
    given = given .. labels
  end
  local extents, result = measure(terms), result_labels(output, given)
  local shape = shape_of(result, extents, result)

  for n, term in ipairs(terms) do terms[n] = simplify(term) end
  for n, term in ipairs(terms) do terms[n] = sum_out(term, select(2, set_apart(terms, result, n, n))) end
  while #terms > 1 do
    local _, first, second = choose_pair(terms, result, extents)
    local others, needed = set_apart(terms, result, first, second)
    table.insert(others, first, contract(terms[first], terms[second], needed, extents))
    terms = others
  end
  local total = arrange(terms[1], result, shape)
  return (count == 1 or total.dtype ~= dtype) and total:astype(dtype) or total
end

return { api = api }
