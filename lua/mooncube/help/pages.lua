---The text of the help, made from the doc comments and the table of operations.
local comments = require "mooncube.help.comments"
local described_by = require "mooncube.help.described_by"
local elementwise = require "mooncube.array.elementwise"
local errors = require "mooncube.core.errors"
local ffi = require "ffi"
local kinds = require "mooncube.help.kinds"
local layout = require "mooncube.help.layout"
local mc = require "mooncube.core.public"
local C = require("mooncube.core.native").C

local pages = {}

---Every public value by its full name, such as "mc.sum", "mc.random.normal" or "mesh:save".
---@return table<string, any>
local function topics()
  local found = {}
  for name, value in pairs(mc) do
    found["mc." .. name] = described_by[value] or value
    if type(value) == "table" then
      for inner, member in pairs(value) do found[("mc.%s.%s"):format(name, inner)] = member end
    end
  end
  for _, kind in ipairs(kinds.all) do
    for name, method in pairs(kind.methods) do found[kind.name .. ":" .. name] = described_by[method] or method end
  end
  return found
end

---@param lines string[]
---@param title string
---@param items mc.help.Item[]
local function add_items(lines, title, items)
  if #items > 0 then lines[#lines + 1] = "\n" .. title .. ":" end
  for _, item in ipairs(items) do
    local text = (item.name ~= "" and item.name .. ": " or "") .. item.type
    if item.text ~= "" then text = text .. " -- " .. item.text end
    lines[#lines + 1] = layout.wrap(text, "  ", "      ")
  end
end

---Explains the types that a function's parameters or results name, apart from those with a page of their own.
---@param lines string[]
---@param items mc.help.Item[]
local function add_types(lines, items)
  local seen, aliases = {}, {}
  for _, kind in ipairs(kinds.all) do seen[kind.class] = true end
  for _, item in ipairs(items) do
    for name in item.type:gmatch("mc%.[%w_.]+") do
      local comment = not seen[name] and comments.of_type(name)
      seen[name] = true
      if comment and comment.alias then
        aliases[#aliases + 1] = { name = name, type = comment.meaning, text = table.concat(comment.text, " ") }
      elseif comment then
        add_items(lines, ("Fields of %s"):format(name), comments.fields(name))
      end
    end
  end
  add_items(lines, "Types", aliases)
end

---@param fn function
---@param is_method boolean
---@return string
local function parameter_list(fn, is_method)
  local names, shape = {}, debug.getinfo(fn, "u")
  for n = is_method and 2 or 1, shape.nparams do names[#names + 1] = debug.getlocal(fn, n) end
  if shape.isvararg then names[#names + 1] = "..." end
  return table.concat(names, ", ")
end

---@param title string
---@param fn function
---@return string
local function function_page(title, fn)
  local name, is_method = title:match("[%w_]*$"), title:find(":") ~= nil
  if elementwise.functions[name] == fn then
    local info = C.mc_op_describe(C.mc_op_find(name))
    return ("mc.%s(%s)\n\n%s\n\n  Elementwise, on numbers and on arrays, which broadcast."):format(
      name, ffi.string(info.parameters), layout.wrap(ffi.string(info.summary), "  "))
  end
  local comment = comments.of_function(fn)
  local text = comment and table.concat(comment.text, " ") or ""
  local lines = { ("%s(%s)\n"):format(title, parameter_list(fn, is_method)) }
  lines[2] = layout.wrap(text ~= "" and text or "There is no description.", "  ")
  if comment then
    local takes_self = is_method and comment.param[1] and comment.param[1].name == debug.getlocal(fn, 1)
    add_items(lines, "Parameters", { unpack(comment.param, takes_self and 2 or 1) })
    add_types(lines, comment.param)
    add_items(lines, "Returns", comment.results)
    add_types(lines, comment.results)
  end
  return table.concat(lines, "\n")
end

---@param members table<string, any>
---@return string
local function listing(members)
  local names = {}
  for name in pairs(members) do names[#names + 1] = name end
  return layout.columns(names)
end

---@param kind mc.help.Kind
---@return string
local function kind_page(kind)
  local lines = { ("Every %s has these."):format(kind.name) }
  add_items(lines, "Fields", comments.fields(kind.class))
  lines[#lines + 1] = "\nMethods:\n" .. listing(kind.methods)
  return table.concat(lines, "\n")
end

---@param title string
---@param value any
---@return string
local function value_page(title, value)
  if type(value) == "function" then return function_page(title, value) end
  if type(value) == "table" then return ("%s holds:\n%s"):format(title, listing(value)) end
  return ("%s is %s"):format(title, errors.show(value))
end

---@return string
local function overview()
  local functions = {}
  for name, value in pairs(mc) do functions[name] = not elementwise.functions[name] and value or nil end
  local lines = { "mooncube " .. mc.version, "Functions in mc:\n" .. listing(functions),
    "Elementwise functions in mc:\n" .. listing(elementwise.functions) }
  for n = 2, #kinds.all do
    lines[#lines + 1] = ("Methods of every %s:\n%s"):format(kinds.all[n].name, listing(kinds.all[n].methods))
  end
  lines[#lines + 1] = 'For more: mc.help("sum"), mc.help("mesh:save"), mc.help("array").'
  return table.concat(lines, "\n\n")
end

---The ways to ask for a topic: "mesh:save" is also "mesh.save" and "save".
---@param title string
---@return string[]
local function spellings(title)
  return { title, (title:gsub(":", ".")), (title:gsub("^mc%.", "")), title:match("[%w_]*$") }
end

---@param wanted string
---@return string
local function named_page(wanted)
  local known, titles, all = {}, {}, topics()
  for title in pairs(all) do
    for _, spelling in ipairs(spellings(title)) do
      known[spelling] = true
      if spelling == wanted and titles[#titles] ~= title then titles[#titles + 1] = title end
    end
  end
  table.sort(titles, function(a, b) return (a:gsub("^mc%.", " ")) < (b:gsub("^mc%.", " ")) end)

  local found, shown = {}, {}
  for _, title in ipairs(titles) do
    if not shown[tostring(all[title])] then found[#found + 1] = value_page(title, all[title]) end
    shown[tostring(all[title])] = true
  end
  for _, kind in ipairs(kinds.all) do
    local has_it = wanted == kind.name or wanted == kind.class
    for _, field in ipairs(comments.fields(kind.class)) do
      local name = field.name:gsub("%?$", "")
      has_it = has_it or wanted == kind.name .. "." .. name or (wanted == name and #titles == 0)
    end
    if has_it then found[#found + 1] = kind_page(kind) end
  end
  if #found == 0 then errors.unknown("help", "name", wanted, known) end
  return table.concat(found, "\n\n")
end

---@param subject any as for `mc.help`
---@return string
function pages.text(subject)
  if type(subject) == "nil" or rawequal(subject, mc) then return overview() end
  if type(subject) == "string" then return named_page(subject:match("^%s*(.-)[%s()]*$") or subject) end
  local kind = kinds.of(subject)
  if kind then return kind_page(kind) end

  subject = described_by[subject] or subject
  local best
  for title, value in pairs(topics()) do
    if rawequal(value, subject) and (not best or #title < #best or #title == #best and title < best) then
      best = title
    end
  end
  if not best and type(subject) ~= "function" then
    local wanted = "a name, a function, an array, a volume, a mesh or a kernel"
    errors.raise("help", "expected %s, got %s", wanted, errors.show(subject))
  end
  return value_page(best or "function", subject)
end

return pages
