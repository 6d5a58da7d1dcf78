---The text of a kernel while it is written: its lines, and the C names of its values, arrays and variables.
local blocks = require "mooncube.kernel.backend.emit_blocks"
local intrinsics = require "mooncube.kernel.backend.emit_intrinsics"
local plain = require "mooncube.kernel.backend.emit_statements"
local scalars = require "mooncube.kernel.scalars"
local types = require "mooncube.kernel.types"

local FARTHEST_SHIFT = 1024

---@param dtype mc.Dtype
---@return string
local function c_type(dtype)
  return ({ bool = "uint8_t", float16 = "uint16_t", float32 = "float", float64 = "double" })[dtype] or dtype .. "_t"
end

---@param dtype mc.Dtype
---@return string
local function kind_of(dtype)
  return ({ bool = "BOOL", float16 = "HALF" })[dtype]
    or ({ f = "FLOAT", i = "SIGNED", u = "UNSIGNED" })[dtype:sub(1, 1)]
end

---@param text string
---@param from mc.Dtype
---@param to mc.Dtype
---@return string
local function converted(text, from, to)
  if from == to then return text end
  local is_plain = from ~= "float16" and (kind_of(to) == "FLOAT" or (to:find("int") and kind_of(from) ~= "FLOAT"))
  if is_plain then return ("(%s)%s"):format(c_type(to), text) end
  return ("MC_CAST(%s, %s, %s, %s)"):format(c_type(to), kind_of(to), kind_of(from), text)
end

---@class mc.kernel.Writer
---@field target mc.kernel.Target
---@field source mc.kernel.Source
---@field lines string[] of the function being written
---@field declarations string[] of variables
---@field kept string[] the fields of `mc_kept`
---@field lanes? mc.kernel.Lanes
---@field phases? mc.kernel.Phases
---@field shared_bytes_left? { arrays: integer, marks: integer }
---@field has_tape? boolean
---@field on_fault? string what a thread does when it has failed a check, if it cannot just return
---@field helpers string[]
---@field headers table<string|integer, any> of its intrinsics, as a list and a set
---@field names table<any, string>
---@field counts table<string, integer>
---@field indent string
---@field has_check? boolean
---@field largest_extent? integer of a matrix routine
local Writer = { c_type = c_type, converted = converted }
Writer.__index = Writer

---@param target mc.kernel.Target
---@return mc.kernel.Writer
function Writer.new(target)
  local source = { numbers = {}, arrays = {}, sites = {}, kept_words = 0 }
  return setmetatable({
    target = target, source = source, lines = {}, declarations = {}, kept = {}, helpers = {}, headers = {}, names = {},
    counts = {}, indent = "    ",
  }, Writer)
end

---@param format string
---@param ... any
function Writer:line(format, ...) self.lines[#self.lines + 1] = self.indent .. format:format(...) end

---@param value { type: mc.kernel.Type }
---@return mc.Dtype
function Writer:dtype(value) return types.stored(value.type, self.target.options.number) end

---@param key any
---@param prefix string
---@return string name
---@return boolean is_new
function Writer:name(key, prefix)
  if self.names[key] then return self.names[key], false end
  self.counts[prefix] = (self.counts[prefix] or 0) + 1
  self.names[key] = prefix .. self.counts[prefix]
  return self.names[key], true
end

---@param array mc.kernel.Array
---@return string
function Writer:array(array)
  if array.is_shared then return blocks.array(self, array) end
  local name, is_new = self:name(array, "a")
  if is_new then table.insert(self.source.arrays, array) end
  return name
end

---@param value mc.kernel.Statement
---@return string
function Writer:constant(value)
  local number, dtype = value.value, self:dtype(value)
  if type(number) == "boolean" then return number and "1" or "0" end
  if type(number) == "cdata" then return ("(%s)0x%sULL"):format(c_type(dtype), bit.tohex(number --[[@as any]], 16)) end
  if dtype == "int64" and number >= 0 then return ("%.0fL"):format(number) end
  if dtype:find("int") then return ("(%s)%.0f"):format(c_type(dtype), number) end
  local text = number ~= number and "NAN" or ("%.17g"):format(number):gsub("inf", "INFINITY"):gsub("^%-?%d+$", "%0.0")
  return (dtype == "float64" and text:find("^%d")) and text or ("(%s)%s"):format(c_type(dtype), text)
end

---@param value mc.kernel.Statement
---@return string
function Writer:word(value)
  if value.array then return ("%s_extent%d"):format(self:array(value.array), value.axis) end
  local name, is_new = self:name("number " .. value.input, "n")
  local kind = value.type == "number" and "float64" or value.type --[[@as mc.kernel.Type]]
  if is_new then table.insert(self.source.numbers, { input = value.input, type = kind }) end
  return converted(name, types.stored(kind, "float64"), self:dtype(value))
end

---@param value mc.kernel.Statement
---@return string
function Writer:use(value)
  if value.op == "constant" then return (self:constant(value)) end
  if value.op == "word" then return self:word(value) end
  if value.op == "tid" then return ("place.tid[%d]"):format(value.axis - 1) end
  if value.op == "lane" then return "(lane + 1L)" end
  if value.op == "position" then return "place.position" end
  return self.names[value]
end

---@param args mc.kernel.Statement[]
---@param first? integer
---@param last? integer
---@return string
function Writer:list(args, first, last)
  local texts = {}
  for n = first or 1, last or #args do texts[#texts + 1] = self:use(args[n]) end
  return table.concat(texts, ", ")
end

---@param array mc.kernel.Array
---@param axis integer
---@param index string
---@return string
function Writer:offset(array, axis, index)
  return axis == self.target.unit_axes[array] and index or ("%s * %s_stride%d"):format(index, self:array(array), axis)
end

---@param statement mc.kernel.Statement
---@param indices? string[] instead of the statement's own
---@return string
function Writer:address(statement, indices)
  local terms = { self:array(statement.array) }
  if statement.array.is_shared then return blocks.address(self, statement, terms[1]) end
  for axis = 1, statement.rank do
    terms[axis + 1] = self:offset(statement.array, axis, indices and indices[axis] or self:use(statement.args[axis]))
  end
  return table.concat(terms, " + ")
end

---@param index mc.kernel.Statement
---@return string start
---@return string? step from there, which is mostly a constant once a batch is unrolled
function Writer:split_index(index)
  local base, shift = scalars.without_shift(index)
  if not base or math.abs(shift) > FARTHEST_SHIFT then return self:use(index) end
  if base.op ~= "tid" then return self:use(base), shift ~= 0 and ("%dL"):format(shift) or nil end
  local start = ("place.start[%d]"):format(base.axis - 1)
  return start, ("(%s - %s + %dL)"):format(self:use(base), start, shift)
end

---An address with the steps added last, so that a stencil's loads start from one, and those of one element are merged.
---Most of a short thread's instructions on a GPU are otherwise 64-bit products.
---@param statement mc.kernel.Statement
---@return string
function Writer:anchored_address(statement)
  if not (self.target.is_gpu and self.target.batch > 1 and statement.rank > 1) then return self:address(statement) end
  local starts, steps = {}, {}
  for axis = 1, statement.rank do starts[axis], steps[axis] = self:split_index(statement.args[axis]) end
  local address = self:address(statement, starts)
  for axis = 1, statement.rank do
    if steps[axis] then
      address = ("mc_anchor(%s) + %s"):format(address, self:offset(statement.array, axis, steps[axis]))
    end
  end
  return address
end

---Declares something that a thread has for as long as it runs, also where a CPU takes several in turn.
---@param element string a C type
---@param name string
---@return string # how to reach it
function Writer:declare(element, name)
  if self.target.is_gpu or not (self.lanes or self.phases) then
    table.insert(self.declarations, ("%s %s;"):format(element, name))
    return name
  end
  table.insert(self.kept, ("%s %s[%s];"):format(element, name, self.lanes and "MC_TOGETHER" or "MC_BLOCK"))
  return ("kept->%s[lane]"):format(name)
end

---@param value { type: mc.kernel.Type }
---@param name string
---@return string
function Writer:keep(value, name) return self:declare(c_type(self:dtype(value)), name) end

---@param variable mc.kernel.Variable
---@return string
function Writer:declaration(variable)
  local format = variable.size == 1 and "%s %s = 0;" or "%s %s[%d] = {0};"
  return format:format(c_type(self:dtype(variable)), (self:name(variable, "x")), variable.size)
end

---@param variable mc.kernel.Variable
---@return string
function Writer:kept_type(variable)
  return self.lanes and variable.is_short and "mc_short_whole" or c_type(self:dtype(variable))
end

---@param statement mc.kernel.Statement a get or a set
---@return string
function Writer:element(statement)
  local variable, index = statement.variable, self:use(statement.args[1])
  local name, is_new = self:name(variable, "x")
  if self.lanes or (self.phases and not self.target.is_gpu and self.phases.is_kept[variable]) then
    if is_new then self:declare(self:kept_type(variable), ("%s[%d]"):format(name, variable.size)) end
    if is_new and self.phases then
      table.insert(self.declarations, ("memset(kept->%s, 0, sizeof kept->%s);"):format(name, name))
    end
    return ("kept->%s[%s][lane]"):format(name, index)
  end
  if is_new then table.insert(self.declarations, self:declaration(variable)) end
  return variable.size == 1 and name or ("%s[%s]"):format(name, index)
end

---@param name string
---@param text string comes before the kernel's functions, once
function Writer:helper(name, text)
  if not self.names[name] then self.names[name], self.helpers[#self.helpers + 1] = text, text end
end

---@param name string a row of the operation table
---@param dtype mc.Dtype
---@return string
function Writer.code_of(name, dtype)
  return dtype:find("float") and scalars.operations[name].on_floats or scalars.operations[name].on_integers
end

---@param name string a row of the operation table
---@param args mc.kernel.Statement[]
---@param result mc.kernel.Statement
---@return string # a C function for it
function Writer:operation(name, args, result)
  local dtype, parameters, gives = self:dtype(args[#args]), {}, c_type(self:dtype(result))
  local own = name .. "_" .. dtype
  if self.names[own] then return own end
  for n, arg in ipairs(args) do parameters[n] = c_type(self:dtype(arg)) .. " " .. ("abc"):sub(n, n) end
  self:helper(own, ("MC_INLINE %s %s(%s) { typedef %s T; return (%s)(%s); }"):format(
    gives, own, table.concat(parameters, ", "), c_type(dtype), gives, self.code_of(name, dtype)))
  return own
end

local expressions, statements = {}, {}
for _, family in ipairs({ plain, intrinsics, blocks }) do
  for op, write in pairs(family.expressions) do expressions[op] = write end
  for op, write in pairs(family.statements) do statements[op] = write end
end

---@param s mc.kernel.Statement
function Writer:statement(s)
  if statements[s.op] then return statements[s.op](self, s) end
  local text, name = expressions[s.op](self, s), self:name(s, "v")
  if not (self.lanes and self.lanes.is_kept[s]) then
    return self:line("const %s %s = %s;", c_type(self:dtype(s)), name, text)
  end
  self.names[s] = self:keep(s, name)
  self:line("%s = %s;", self.names[s], text)
end

---@param write function
function Writer:indented(write)
  local outer = self.indent
  self.indent = outer .. "    "
  write()
  self.indent = outer
end

---@param region mc.kernel.Region
function Writer:region(region)
  self:indented(function()
    for _, s in ipairs(region) do self:statement(s) end
  end)
end

---@class mc.kernel.Function
---@field signature string
---@field lines string[]

---@param signature string
---@param write function makes the body's lines
---@return mc.kernel.Function
function Writer:define(signature, write)
  self.lines = {}
  write()
  return { signature = signature, lines = self.lines }
end

return Writer
