---Reads the doc comments of Lua source files.
local comments = {}

---@class mc.help.Item a parameter, result or field
---@field name string ends in "?" if it is optional
---@field type string
---@field text string

---@class mc.help.Comment
---@field text string[]
---@field param mc.help.Item[]
---@field results mc.help.Item[]
---@field field mc.help.Item[]
---@field class? string
---@field parents? string as written, with commas
---@field alias? string
---@field meaning? string of the alias

---@param text string a type, then perhaps a description
---@return string type
---@return string description
local function split_type(text)
  local masked = text
  for _, pair in ipairs({ "%b{}", "%b()", "%b<>", '%b""', ": ", " | " }) do
    masked = masked:gsub(pair, function(inner) return ("x"):rep(#inner) end)
  end
  local length = #masked:match("^%S*")
  return text:sub(1, length), text:sub(length + 1):match("^%s*#?%s*(.*)")
end

---@param name string
---@param rest string
---@return mc.help.Item
local function item(name, rest)
  local kind, text = split_type(rest)
  return { name = name, type = kind, text = text }
end

---@param lines string[] without their dashes
---@return mc.help.Comment
local function parse(lines)
  local comment = { text = {}, param = {}, results = {}, field = {} } ---@type mc.help.Comment
  local last ---@type mc.help.Item?
  for _, line in ipairs(lines) do
    local tag, rest = line:match("^@(%a+)%s*(.*)")
    local name, after = (rest or ""):match("^([^%s:]*):?%s*(.*)")
    if tag == "param" or tag == "field" then
      last = item(name, after)
      if name:sub(1, 1) ~= "[" and name ~= "package" then table.insert(comment[tag], last) end
    elseif tag == "return" then
      last = item("", rest)
      table.insert(comment.results, last)
    elseif tag == "class" then
      comment.class, comment.parents = name, rest:match("^[%w_.]+:%s*([%w_., ]+)")
    elseif tag == "alias" then
      comment.alias, comment.meaning = name, after
    elseif comment.alias and line:find("^|") then
      comment.meaning = (comment.meaning .. " " .. line):gsub("^ | ", "")
    elseif not tag and last then
      last.text = last.text .. " " .. line:match("^%s*(.*)")
    elseif not tag then
      table.insert(comment.text, line)
    end
  end
  return comment
end

---@class mc.help.File
---@field above table<integer, mc.help.Comment> by the number of the line below
---@field types table<string, mc.help.Comment> classes and aliases

---@param source string as `debug.getinfo` gives it
---@return mc.help.File
local function read(source)
  local found = { above = {}, types = {} }
  local file = source:sub(1, 1) == "@" and io.open(source:sub(2))
  if not file then return found end
  local block, number = {}, 0
  for line in file:lines() do
    number = number + 1
    local text = line:match("^%s*%-%-%-(.-)%s*$")
    if text and #block > 0 and text:find("^@alias") and block[#block]:find("^@alias") then
      local comment = parse(block)
      found.types[comment.alias], block = comment, {}
    end
    if text then
      block[#block + 1] = text
    elseif #block > 0 then
      local comment = parse(block)
      found.above[number], block = comment, {}
      if comment.alias or comment.parents or #comment.field > 0 then
        found.types[comment.alias or comment.class or ""] = comment
      end
    end
  end
  file:close()
  return found
end

local library_source = debug.getinfo(1, "S").source:gsub("help/comments%.lua$", "")

---@type table<string, mc.help.File>
local library_files = {}

---The library's files are read once; a user's may change.
---@param source string
---@return mc.help.File
local function file_of(source)
  if source:sub(1, #library_source) ~= library_source then return read(source) end
  library_files[source] = library_files[source] or read(source)
  return library_files[source]
end

---The comment above a function's definition.
---@param fn function
---@return mc.help.Comment?
function comments.of_function(fn)
  local place = debug.getinfo(fn, "S")
  return file_of(place.source).above[place.linedefined]
end

---The comment that declares a class or an alias in one of the library's modules.
---@param name string
---@return mc.help.Comment?
function comments.of_type(name)
  for module in pairs(package.loaded) do
    local path = type(module) == "string" and module:match("^mooncube%.(.*)")
    local stem = path and library_source .. path:gsub("%.", "/")
    local comment = stem and (file_of(stem .. ".lua").types[name] or file_of(stem .. "/init.lua").types[name])
    if comment then return comment end
  end
end

---The fields of a class, then those that it inherits and does not redefine.
---@param name string
---@return mc.help.Item[]
function comments.fields(name)
  local fields, seen = {}, {}
  local function add(class)
    if not class then return end
    for _, field in ipairs(class.field) do
      if not seen[field.name] then fields[#fields + 1], seen[field.name] = field, true end
    end
    for parent in (class.parents or ""):gmatch("[%w_.]+") do add(comments.of_type(parent)) end
  end
  add(comments.of_type(name))
  return fields
end

return comments
