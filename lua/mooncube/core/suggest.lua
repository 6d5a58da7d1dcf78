---What to offer in place of a name that does not exist.
local suggest = {}

local MOST_EDITS, LETTERS_PER_EDIT, MOST_LISTED = 3, 3, 8

---Our name for each of NumPy's, and of its kin.
local COUNTERPARTS = {
  T = "transpose", absolute = "abs", amax = "max", amin = "min", append = "concat", arccos = "acos", arcsin = "asin",
  arctan = "atan", arctan2 = "atan2", argwhere = "find", asarray = "array", ascontiguousarray = "copy",
  average = "mean", bitwise_and = "band", bitwise_not = "bnot", bitwise_or = "bor", bitwise_xor = "bxor",
  broadcast_to = "broadcast", cat = "concat", clip = "clamp", clone = "copy", concatenate = "concat", cpu = "to",
  cuda = "to", deg2rad = "radians", detach = "stop_gradient", diagonal = "get_diag", divide = "div", double = "float64",
  empty_like = "zeros_like", equal = "eq", expand_dims = "unsqueeze", fabs = "abs", fill = "assign",
  flatnonzero = "find", float = "float64", floor_divide = "floordiv", frombuffer = "from_string", greater = "gt",
  greater_equal = "ge", half = "float16", hstack = "concat", identity = "eye", inner = "dot", int = "int64",
  inv = "inverse", left_shift = "lshift", less = "lt", less_equal = "le", long = "int64", moveaxis = "permute",
  multiply = "mul", negative = "neg", norm = "length", not_equal = "ne", numel = "size", percentile = "quantile",
  power = "pow", rad2deg = "degrees", rand = "uniform", randint = "integers", randn = "normal", ravel = "flatten",
  remainder = "mod", right_shift = "rshift", savez = "save", subtract = "sub", swapaxes = "permute", tensor = "array",
  tolist = "totable", view = "reshape", vstack = "concat",
}

---Names that become a pattern of use, each with a name that must be at hand for the advice to fit.
local ADVICE = {
  axis = { "keepdims", "the axis is an argument before the options" },
  dim = { "keepdims", "the axis is an argument before the options" },
  linalg = { "solve", "solve, inverse, svd and the like are in the module itself" },
  newaxis = { "unsqueeze", "add an axis with unsqueeze" },
  square = { "pow", "write a * a" },
  tile = { "broadcast", "repeat an array with broadcast or concat" },
}

---Edits between two names; swapping neighbours is one.
---@param a string
---@param b string
---@return integer
local function edit_distance(a, b)
  local before, previous = {}, {}
  for j = 0, #b do previous[j] = j end
  for i = 1, #a do
    local row = { [0] = i }
    for j = 1, #b do
      row[j] = math.min(previous[j] + 1, row[j - 1] + 1, previous[j - 1] + (a:byte(i) == b:byte(j) and 0 or 1))
      if i > 1 and j > 1 and a:byte(i) == b:byte(j - 1) and a:byte(i - 1) == b:byte(j) then
        row[j] = math.min(row[j], before[j - 2] + 1)
      end
    end
    before, previous = previous, row
  end
  return previous[#b]
end

---@param name string
---@param names string[] sorted
---@return string?
local function close_name(name, names)
  local wanted, nearest = name:sub(1, 64):lower(), nil
  local least = math.min(math.floor(#wanted:gsub("^%-+", "") / LETTERS_PER_EDIT), MOST_EDITS) + 1
  for _, candidate in ipairs(names) do
    local distance = edit_distance(wanted, candidate:lower())
    if distance < least then nearest, least = candidate, distance end
  end
  return nearest
end

---@param name string
---@param ... table<string, any> whose keys are the names that exist
---@return string? advice
function suggest.instead_of(name, ...)
  local exists, names = {}, {}
  for _, known in ipairs({ ... }) do
    for candidate in pairs(known) do
      if type(candidate) == "string" and candidate:sub(1, 1) ~= "_" and not exists[candidate] then
        exists[candidate], names[#names + 1] = true, candidate
      end
    end
  end
  table.sort(names)
  if ADVICE[name] and exists[ADVICE[name][1]] then return ADVICE[name][2] end
  local meant = exists[COUNTERPARTS[name]] and COUNTERPARTS[name] or close_name(name, names)
  if meant then return ('did you mean "%s"?'):format(meant) end
  return #names > 0 and #names <= MOST_LISTED and ('the choices are "%s"'):format(table.concat(names, '", "')) or nil
end

return suggest
