---Writes the statements that call intrinsics, for writer.lua.

---@type table<string, fun(w: mc.kernel.Writer, s: mc.kernel.Statement)>
local statements = {}
---@type table<string, fun(w: mc.kernel.Writer, s: mc.kernel.Statement): string>
local expressions = {}

---Writes a block that fills `context`, and then makes the call with the operands as `in`.
---@param w mc.kernel.Writer
---@param s mc.kernel.Statement
---@param context string
---@param call string
local function write_call(w, s, context, call)
  local words, header = {}, s.definition.header
  if not w.headers[header] then w.headers[header], w.headers[#w.headers + 1] = true, header end
  for n = 1, s.words do words[n] = ("mc_word_of_%s(%s)"):format(w:dtype(s.args[n]), w:use(s.args[n])) end
  w:line("{")
  w:line("    const uint64_t words[] = {%s};", table.concat(words, ", "))
  w:line("    const double in[] = {%s};", #s.args > s.words and w:list(s.args, s.words + 1) or "0")
  w:line("    typedef char words_fill_the_context[sizeof words == sizeof %s ? 1 : -1];", context)
  w:line("    memcpy(&%s, words, sizeof words);", context)
  w:line("    %s;", call)
  w:line("}")
end

function statements.intrinsic(w, s)
  local own, name = w:name(s, "call"), s.definition.name
  w:line("%s_context %s;", name, own)
  w:line("mc_result %s_out[MC_INTRINSIC_RESULTS];", own)
  write_call(w, s, own, ("%s(&%s, %d, in, %s_out)"):format(name, own, s.variant, own))
end

---A cursor outlives the region that starts it, so it is declared as variables are.
---@param w mc.kernel.Writer
---@param cursor mc.kernel.Cursor
---@return string cursor
---@return string context
local function name_cursor(w, cursor)
  local own, is_new = w:name(cursor, "cursor")
  if is_new then
    local name = cursor.definition.name
    w.names[own], w.names[own .. " context"] = w:declare(name .. "_cursor", own),
      w:declare(name .. "_context", own .. "_context")
  end
  return w.names[own], w.names[own .. " context"]
end

function statements.start(w, s)
  local own, context = name_cursor(w, s.cursor)
  write_call(w, s, context, ("%s_start(&%s, %d, in, &%s)"):format(s.definition.name, context, s.variant, own))
end

function statements.advance(w, s)
  local found, own, context = w:name(s, "found"), name_cursor(w, s.cursor)
  w:line("mc_result %s_out[MC_INTRINSIC_RESULTS] = {{0}};", found)
  w:line("const bool %s = %s_next(&%s, %d, &%s, %s_out);", found, s.cursor.definition.name, context, s.cursor.variant,
    own, found)
end

function expressions.result(w, s)
  return ("%s_out[%d].%s"):format(w.names[s.args[1]], s.index, s.type == "int" and "integer" or "real")
end
expressions.item = expressions.result

function expressions.address(w, s)
  return (s.axis and "%s_stride%d" or "(int64_t)%s"):format(w:array(s.array), s.axis)
end

return { statements = statements, expressions = expressions }
