---Writes the intermediate form as source that both a C compiler and NVRTC take. No name or text of the user's is in it.
local blocks = require "mooncube.kernel.backend.emit_blocks"
local cut_phases = require "mooncube.kernel.backend.phases"
local find_result = require "mooncube.kernel.backend.result"
local intrinsics = require "mooncube.kernel.backend.emit_intrinsics"
local ir = require "mooncube.kernel.ir"
local lanes = require "mooncube.kernel.backend.lanes"
local scalars = require "mooncube.kernel.scalars"
local types = require "mooncube.kernel.types"
local views = require "mooncube.kernel.views"

local emit = {}

---@class mc.kernel.Target
---@field name string of the kernel, as an operation
---@field options mc.kernel.Options
---@field is_gpu boolean
---@field axes integer
---@field batch integer positions that a GPU thread takes
---@field is_independent boolean whether a row's threads may run in vector lanes
---@field unit_axes table<mc.kernel.Array, integer|false>
---@field is_constant table<mc.kernel.Array, true> arrays that nothing writes during the launch

---@class mc.kernel.Source
---@field text string
---@field numbers { input: integer, type: mc.kernel.Type }[] in the order of their words
---@field arrays mc.kernel.Array[] likewise
---@field sites mc.kernel.Statement[] checks and prints, by the number that their records start with
---@field result? mc.kernel.Result
---@field kept_words integer of each thread's tape that its block takes on a GPU
---@field has_intrinsics boolean
---@field is_fast boolean whether it is to be compiled with fused multiply-adds

---Arrays that the launch provides itself.
emit.REPORT = { dtype = "int64", extents = { false } }
emit.LOG = { dtype = "int64", extents = { false, false } }

local LARGEST_UNROLLED, TOGETHER, FARTHEST_SHIFT = 6, 32, 1024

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
---@field shared_bytes_left? integer
---@field has_tape? boolean
---@field on_fault? string what a thread does when it has failed a check, if it cannot just return
---@field helpers string[]
---@field headers table<string|integer, any> of its intrinsics, as a list and a set
---@field names table<any, string>
---@field counts table<string, integer>
---@field indent string
---@field has_check? boolean
---@field largest_extent? integer of a matrix routine
local Writer = { c_type = c_type }
Writer.__index = Writer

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

---The same with the indices' constants added last, so that a stencil's loads start from one address. Most of a short
---thread's instructions on a GPU are otherwise 64-bit products.
---@param statement mc.kernel.Statement
---@return string
function Writer:anchored_address(statement)
  local bases, shifts = {}, ""
  for axis = 1, statement.rank do
    local base, shift = scalars.without_shift(statement.args[axis])
    local is_near = base and shift ~= 0 and math.abs(shift) <= FARTHEST_SHIFT
    bases[axis] = self:use(is_near and base or statement.args[axis])
    if is_near then shifts = shifts .. " + " .. self:offset(statement.array, axis, ("%dL"):format(shift)) end
  end
  return ("mc_anchor(%s)%s"):format(self:address(statement, bases), shifts)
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

---A counter in 32 bits fills as many vector lanes as a float32 does.
---@param variable mc.kernel.Variable
---@return string
function Writer:kept_type(variable)
  return c_type(self.lanes and variable.is_short and "int32" or self:dtype(variable))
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
local function code_of(name, dtype)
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
    gives, own, table.concat(parameters, ", "), c_type(dtype), gives, code_of(name, dtype)))
  return own
end

---The C expression of each kind of value.
---@type table<string, fun(w: mc.kernel.Writer, s: mc.kernel.Statement): string>
local expressions = {}
---@type table<string, fun(w: mc.kernel.Writer, s: mc.kernel.Statement)>
local statements = {}

for _, family in ipairs({ intrinsics, blocks }) do
  for op, write in pairs(family.expressions) do expressions[op] = write end
  for op, write in pairs(family.statements) do statements[op] = write end
end

function expressions.apply(w, s)
  local operator = code_of(s.name, w:dtype(s.args[#s.args])):match("^a (%p+) b$")
  if operator then return ("%s %s %s"):format(w:use(s.args[1]), operator, w:use(s.args[2])) end
  return ("%s(%s)"):format(w:operation(s.name, s.args, s), w:list(s.args))
end

function expressions.cast(w, s)
  local text, from = w:use(s.args[1]), w:dtype(s.args[1])
  if s.through then text, from = converted(text, from, s.through), s.through end
  return converted(text, from, w:dtype(s))
end

function expressions.call(w, s) return ("%s(%s)"):format(s.name, w:list(s.args)) end
function expressions.with_slope(w, s) return w:use(s.args[1]) end
function expressions.get(w, s) return w:element(s) end
function expressions.solved(w, s) return w.names[s.args[1]] .. "_solved" end
function expressions.part(w, s)
  return ("%s_%s[%d]"):format(w.names[s.args[1]], ("xyz"):sub(s.output, s.output), s.index)
end

function expressions.load(w, s)
  local is_constant = w.target.is_constant[s.array]
  local is_anchored = is_constant and w.target.is_gpu and w.target.batch > 1 and s.rank > 1
  local address = is_anchored and w:anchored_address(s) or w:address(s)
  local text = (is_constant and "MC_READ_ONLY(%s)" or "*(%s)"):format(address)
  return s.array.dtype == "bool" and text .. " != 0" or converted(text, s.array.dtype, w:dtype(s))
end

function expressions.atomic(w, s)
  local dtype, operands = s.array.dtype, { w:address(s) }
  for n = s.rank + 1, #s.args do operands[#operands + 1] = converted(w:use(s.args[n]), w:dtype(s.args[n]), dtype) end
  local family = s.array.is_shared and s.name == "add" and not w.target.is_gpu and "shared" or "atomic"
  local old = ("mc_%s_%s_%s(%s)"):format(family, s.name, dtype, table.concat(operands, ", "))
  return dtype == "float16" and ("mc_half_to_float(%s)"):format(old) or old
end

function expressions.claim(w, s) return ("mc_claim(%s, %s)"):format(w:address(s), w:list(s.args, s.rank + 1)) end

---@param dtype mc.Dtype
---@return string
local function word_name(dtype) return dtype == "bool" and "boolean" or dtype end

function statements.set(w, s) w:line("%s = %s;", w:element(s), w:use(s.args[2])) end

function statements.push(w, s)
  w:line("mc_push(&place, mc_word_of_%s(%s));", word_name(w:dtype(s.args[1])), w:use(s.args[1]))
end

function expressions.pop(w, s) return ("mc_%s_of_word(mc_pop(&place))"):format(word_name(w:dtype(s))) end

function statements.store(w, s)
  local value, result = s.args[#s.args], w.source.result
  local address = result and result.access == s and "(MC_RESULT *)place.result" or w:address(s)
  w:line("*(%s) = %s;", address, converted(w:use(value), w:dtype(value), s.array.dtype))
end

function statements.routine(w, s)
  local name, dtype = w:name(s, "r"), w:dtype({ type = s.works_in })
  local element, operands, first, sizes = c_type(dtype), {}, 1, { 0, 0 }
  for n, letter in ipairs({ "a", "b", "c", "x", "y", "z" }) do
    local shape = n <= 3 and s.inputs[n] or s.outputs[n - 3]
    operands[n] = shape and name .. "_" .. letter or "0"
    sizes[n] = shape and views.size(shape) or 0
    if shape and n <= 3 then
      w:line("const %s %s[] = {%s};", element, operands[n], w:list(s.args, first, first + sizes[n] - 1))
      first = first + sizes[n]
    elseif shape then
      w:line("%s %s[%d];", element, operands[n], sizes[n])
    end
  end
  w:line("%s %s_scratch[MC_ROUTINE_SCRATCH(%d)];", element, name, sizes[1])
  w:line("const mc_extents %s = {%s};", name, table.concat(s.extents, ", "))
  w.largest_extent = math.max(w.largest_extent or 0, unpack(s.extents))
  local call = ("mc_%s_%s(%s, %s, %s_scratch)"):format(s.name, dtype, name, table.concat(operands, ", "), name)
  if not s.can_fail then return w:line("%s;", call) end
  w:line("bool %s_solved = %s;", name, call)
  if dtype ~= "float32" then return end
  w:line("if (!%s_solved) {", name)
  w:line("    const int counts[] = {%d, %d, %d};", sizes[1], sizes[2], sizes[4])
  w:line("    double wide[%d];", 2 * sizes[1] + sizes[2] + sizes[4])
  w:line("    %s_solved = mc_solve_again(mc_%s_float64, %s, counts, %s, %s, %s, wide);", name, s.name, name,
    operands[1], operands[2], operands[4])
  w:line("}")
end

---Writes the record of a check or a print: its site, the thread's position, and its values.
---@param s mc.kernel.Statement
---@param first integer among its arguments
---@return integer words
function Writer:record(s, first)
  table.insert(self.source.sites, s)
  local words = { #self.source.sites, "(uint64_t)place.position" }
  s.sent = {}
  for n = first, #s.args do
    s.sent[#s.sent + 1] = self:dtype(s.args[n])
    words[#words + 1] = ("mc_word_of_%s(%s)"):format(word_name(self:dtype(s.args[n])), self:use(s.args[n]))
  end
  self:line("    const uint64_t record[] = {%s};", table.concat(words, ", "))
  return #words
end

function statements.check(w, s)
  w.has_check = true
  w:line("if (!%s) {", w:use(s.args[1]))
  local words = w:record(s, 2)
  w:line("    mc_report_fault(%s, place.position, %d, record);", w:array(emit.REPORT), words)
  w:line("    %s", w.on_fault or "return;")
  w:line("}")
end

function statements.print(w, s)
  w:line("{")
  local words, log = w:record(s, 1), w:array(emit.LOG)
  w:line("    mc_report_line(%s, %s, %s_extent1, %s_extent2, %d, record);", w:array(emit.REPORT), log, log, log, words)
  w:line("}")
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

statements["if"] = function(w, s)
  local is_negated = #s.body == 0
  w:line("if (%s%s) {", is_negated and "!" or "", w:use(s.args[1]))
  w:region(is_negated and s.otherwise or s.body)
  if not is_negated and #s.otherwise > 0 then
    w:line("} else {")
    w:region(s.otherwise)
  end
  w:line("}")
end

function statements.block(w, s)
  local label = w:name(s, "after")
  w:line("{")
  w:region(s.body)
  w:line("} %s:;", label)
end

function statements.exit(w, s) w:line("goto %s;", w.names[s.target]) end

function statements.loop(w, s)
  local counter = w:name(s.iteration, "i")
  local is_short = w.phases and w.target.is_gpu and ir.last_round(s.iteration) -- a GPU has no 64-bit additions
  if is_short then w.names[s.iteration] = ("((int64_t)%s)"):format(counter) end
  w:line("for (%s %s = 0;; %s++) {", is_short and "int" or "int64_t", counter, counter)
  w:region(s.body)
  w:line("}")
end

---Names the words that the launch passes.
---@return string[] lines
---@return integer words
function Writer:arguments()
  local lines, words = {}, 0
  local function take(format, ...)
    lines[#lines + 1], words = format:format(...):gsub("@", ("word[%d]"):format(words)), words + 1
  end
  for n, number in ipairs(self.source.numbers) do
    local dtype = types.stored(number.type, "float64")
    take("const %s n%d = mc_%s_of_word(@);", c_type(dtype), n, dtype)
  end
  for _, array in ipairs(self.source.arrays) do
    local name, element = self.names[array], c_type(array.dtype)
    take("%s *const %s = (%s *)@;", element, name, element)
    for axis = 1, #array.extents do
      take("const int64_t %s_extent%d = (int64_t)@;", name, axis)
      take("const int64_t %s_stride%d = (int64_t)@;", name, axis)
    end
  end
  return lines, words
end

---@param run mc.kernel.Run
---@return string
function Writer:run_address(run)
  local indices = {}
  for n, index in ipairs(run.indices) do
    indices[n] = ("(%s%.0fL)"):format(index.axis and ("place.tid[%d] + "):format(index.axis - 1) or "", index.shift)
  end
  return self:address(run.access, indices)
end

---@param result mc.kernel.Result
---@param functions mc.kernel.Function[] gains what lua_kernel.h needs to stream it
function Writer:streaming(result, functions)
  table.insert(self.helpers, "#define MC_RESULT " .. c_type(result.access.array.dtype))
  table.insert(self.helpers, "MC_INLINE void mc_fetch_after(const void *run, size_t bytes);")
  local parameters = "const uint64_t *word, mc_thread_place place"
  table.insert(functions, self:define(("MC_RESULT *mc_result_address(%s)"):format(parameters), function()
    self:line("return %s;", self:run_address(result))
  end))
  table.insert(functions, self:define(("void mc_fetch(%s, int64_t count)"):format(parameters), function()
    for _, run in ipairs(result.leaders) do
      self:line("mc_fetch_after(%s, count * sizeof *%s);", self:run_address(run), self:array(run.access.array))
    end
  end))
end

---Lets the threads that come after a failed check stay unstarted.
---@return mc.kernel.Function
function Writer:stopping()
  table.insert(self.helpers, "#define MC_STOPS\n#define MC_HAS_LOOP " .. (self.counts.i and 1 or 0))
  return self:define("bool mc_is_stopped(const uint64_t *word, int64_t position)", function()
    self:line("return mc_has_fault_before(%s, position);", self:array(emit.REPORT))
  end)
end

---@param words integer
---@return string[]
function Writer:preamble(words)
  local target = self.target
  local lines = {
    ("enum { MC_AXES = %d, MC_WORDS = %d, MC_BATCH = %d };"):format(target.axes, math.max(words, 1), target.batch),
    "#define MC_ROW_LOOP " .. (target.is_independent and "MC_INDEPENDENT" or ""),
    (self.source.is_fast and not target.is_gpu and '#include "kernels/cpu/core/vector_maths.h"\n' or "")
    .. '#include "kernels/common/kernel/thread.h"',
  }
  if self.phases then
    table.insert(lines, 1, "#define MC_BLOCK " .. target.options.block)
    lines[#lines + 1] = ('#include "kernels/%s"'):format(target.is_gpu and "cuda/kernel/lua_block.cuh"
      or "cpu/kernel/lua_block.h")
  end
  if #self.headers > 0 then lines[#lines + 1] = '#include "kernels/common/core/intrinsic.h"' end
  for _, header in ipairs(self.headers) do lines[#lines + 1] = ('#include "%s"'):format(header) end
  if self.largest_extent then
    lines[#lines + 1] = "#define MC_SMALL MC_INLINE\n#define MC_SMALL_UNROLL "
      .. (self.largest_extent <= LARGEST_UNROLLED and "MC_UNROLL" or target.is_gpu and '_Pragma("unroll 1")' or "")
    lines[#lines + 1] = '#include "kernels/common/linalg/small_floats.h"'
    lines[#lines + 1] = '#include "kernels/common/linalg/small_integers.h"'
  end
  return lines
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

---@param region mc.kernel.Region
---@return mc.kernel.Function[]
function Writer:thread(region)
  if self.lanes then
    table.insert(self.helpers, "#define MC_TOGETHER " .. TOGETHER)
    return lanes.write(self, self.lanes)
  end
  local thread = self.phases and blocks.write(self, self.phases)
    or self:define("void mc_thread(const uint64_t *word, mc_thread_place place)", function()
      for _, s in ipairs(region) do self:statement(s) end
    end)
  table.insert(thread.lines, 1, self.indent .. table.concat(self.declarations, "\n" .. self.indent))
  return { thread }
end

---@param region mc.kernel.Region
---@param target mc.kernel.Target
---@return mc.kernel.Source
function emit.source(region, target)
  local source = { numbers = {}, arrays = {}, sites = {}, kept_words = 0 }
  local w = setmetatable({
    target = target, source = source, lines = {}, declarations = {}, kept = {}, helpers = {}, headers = {}, names = {},
    counts = {}, indent = "    ",
  }, Writer)
  if target.options.block then
    w.phases = cut_phases(region, target)
  else
    source.result, w.lanes = find_result(region, target), lanes.plan(region, target)
  end
  local functions = w:thread(region)
  if w.lanes or w.phases then
    table.insert(w.helpers, ("typedef struct {\n    %s\n} mc_kept;"):format(table.concat(w.kept, "\n    ")))
  end
  source.has_intrinsics = #w.headers > 0
  source.is_fast = target.options.fast and not source.has_intrinsics -- their tests may rest on exact rounding
  if source.result then w:streaming(source.result, functions) end
  if w.has_check then table.insert(functions, w:stopping()) end
  local arguments, words = w:arguments()
  local sections = { table.concat(w:preamble(words), "\n"), table.concat(w.helpers, "\n") }
  for _, fn in ipairs(functions) do
    sections[#sections + 1] = ("\nMC_INLINE %s {\n    %s\n%s\n}")
      :format(fn.signature, table.concat(arguments, "\n    "), table.concat(fn.lines, "\n"))
  end
  sections[#sections + 1] = ('\n#include "%s"\n'):format(target.is_gpu and "kernels/cuda/kernel/lua_kernel.cuh"
    or "kernels/cpu/kernel/lua_kernel.h")
  source.text = table.concat(sections, "\n")
  return source
end

return emit
