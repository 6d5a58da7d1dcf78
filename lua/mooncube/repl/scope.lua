---Compiles entries so that their top-level locals last. Those hide globals from later entries, and only from them.
local tokens = require "mooncube.repl.tokens"

local scope = { CHUNK = "input" }

local declared = {} ---@type table<string, true>

---What entries see: their locals, then the globals.
---@type table<string, any>
local names = setmetatable({}, {
  __index = function(_, name)
    if not declared[name] then return _G[name] end
  end,
  __newindex = function(self, name, value)
    if declared[name] then rawset(self, name, value) else _G[name] = value end
  end,
})
scope.names = names

---@param name string
---@param value any
function scope.declare(name, value)
  declared[name] = true
  rawset(names, name, value)
end

---`local x = 1` is run as `__local.x = 1`.
local DECLARER = "__local"
scope.declare(DECLARER, setmetatable({}, { __newindex = function(_, name, value) scope.declare(name, value) end }))

local NESTING = { ["function"] = 1, ["do"] = 1, ["if"] = 1, ["repeat"] = 1, ["end"] = -1, ["until"] = -1 }

---@param source string valid Lua
---@return string
local function with_lasting_locals(source)
  local list, pieces, copied, depth = tokens.of(source), {}, 0, 0

  ---@param token mc.repl.Token
  ---@param text string
  local function replace(token, text)
    pieces[#pieces + 1] = source:sub(copied + 1, token.first - 1) .. text
    copied = token.last
  end

  for n, token in ipairs(list) do
    depth = depth + (NESTING[token.text] or 0)
    if depth == 0 and token.text == "local" then
      replace(token, "")
      local is_function = list[n + 1].text == "function"
      local at = is_function and n + 2 or n + 1
      repeat
        local after = list[at + 1] and list[at + 1].text
        local has_no_value = not is_function and after ~= "," and after ~= "="
        local ending = has_no_value and (after == ";" and " = nil" or " = nil;") or ""
        replace(list[at], DECLARER .. "." .. list[at].text .. ending)
        at = at + 2
      until after ~= ","
    end
  end
  return table.concat(pieces) .. source:sub(copied + 1)
end

---@param source string
---@return function?
---@return string? problem
local function compile(source) return load(source .. "\n", "=" .. scope.CHUNK, "t", names) end

---@param problem string?
---@return boolean
local function is_cut_short(problem) return problem ~= nil and problem:find("near '<eof>'$") ~= nil end

---Whether a faulty entry reads further as an expression than as statements, so that its fault is named rightly.
---@param entry string
---@return boolean
local function starts_as_expression(entry)
  local function could_go_on(source)
    local chunk, problem = compile(source)
    return chunk ~= nil or is_cut_short(problem)
  end
  for _, token in ipairs(tokens.of(entry)) do
    if not entry:find("^[=.]", token.last + 1) then -- not within == or ..
      local start = entry:sub(1, token.last)
      if not could_go_on("return " .. start) then return false end
      if not could_go_on(start) then return true end
    end
  end
  return false
end

---An entry is a list of expressions, or else statements.
---@param entry string
---@return function? chunk
---@return string? problem
---@return boolean? unfinished whether more lines could mend it
function scope.compile(entry)
  entry = entry:gsub("^%s*=", "return ")
  local expression, expression_problem = compile("return " .. entry)
  if expression then return expression end
  local statements, problem = compile(entry)
  if statements then return compile(with_lasting_locals(entry)) end
  local unfinished = is_cut_short(problem) or is_cut_short(expression_problem)
  if not unfinished and starts_as_expression(entry) then problem = expression_problem end
  return nil, problem, unfinished
end

return scope
