---Writes the statements that any thread may run, for writer.lua.
local ir = require "mooncube.kernel.ir"
local reports = require "mooncube.kernel.backend.reports"
local views = require "mooncube.kernel.views"

---The C expression of each kind of value.
---@type table<string, fun(w: mc.kernel.Writer, s: mc.kernel.Statement): string>
local expressions = {}
---@type table<string, fun(w: mc.kernel.Writer, s: mc.kernel.Statement)>
local statements = {}

function expressions.apply(w, s)
  local operator = w.code_of(s.name, w:dtype(s.args[#s.args])):match("^a (%p+) b$")
  if operator then return ("%s %s %s"):format(w:use(s.args[1]), operator, w:use(s.args[2])) end
  return ("%s(%s)"):format(w:operation(s.name, s.args, s), w:list(s.args))
end

function expressions.cast(w, s)
  local text, from = w:use(s.args[1]), w:dtype(s.args[1])
  if s.through then text, from = w.converted(text, from, s.through), s.through end
  return w.converted(text, from, w:dtype(s))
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
  local address = is_constant and w:anchored_address(s) or w:address(s)
  local text = (is_constant and "MC_READ_ONLY(%s)" or "*(%s)"):format(address)
  return s.array.dtype == "bool" and text .. " != 0" or w.converted(text, s.array.dtype, w:dtype(s))
end

function expressions.atomic(w, s)
  local dtype, operands = s.array.dtype, { w:address(s) }
  for n = s.rank + 1, #s.args do operands[#operands + 1] = w.converted(w:use(s.args[n]), w:dtype(s.args[n]), dtype) end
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
  local address = result and result.access == s and "(MC_RESULT *)place.result" or w:anchored_address(s)
  w:line("*(%s) = %s;", address, w.converted(w:use(value), w:dtype(value), s.array.dtype))
end

function statements.routine(w, s)
  local name, dtype = w:name(s, "r"), w:dtype({ type = s.works_in })
  local element, operands, first, sizes = w.c_type(dtype), {}, 1, { 0, 0 }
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
---@param w mc.kernel.Writer
---@param s mc.kernel.Statement
---@param first integer among its arguments
---@return integer words
local function write_record(w, s, first)
  table.insert(w.source.sites, s)
  local words = { #w.source.sites, "(uint64_t)place.position" }
  s.sent = {}
  for n = first, #s.args do
    s.sent[#s.sent + 1] = w:dtype(s.args[n])
    words[#words + 1] = ("mc_word_of_%s(%s)"):format(word_name(w:dtype(s.args[n])), w:use(s.args[n]))
  end
  w:line("    const uint64_t record[] = {%s};", table.concat(words, ", "))
  return #words
end

function statements.check(w, s)
  w.has_check = true
  w:line("if (!%s) {", w:use(s.args[1]))
  local words = write_record(w, s, 2)
  w:line("    mc_report_fault(%s, place.position, %d, record);", w:array(reports.REPORT), words)
  w:line("    %s", w.on_fault or "return;")
  w:line("}")
end

function statements.print(w, s)
  w:line("{")
  local words, log = write_record(w, s, 1), w:array(reports.LOG)
  w:line("    mc_report_line(%s, %s, %s_extent1, %s_extent2, %d, record);", w:array(reports.REPORT), log, log, log,
    words)
  w:line("}")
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

return { expressions = expressions, statements = statements }
