---Writes the spine and the phases of a block, for writer.lua. See phases.lua.
local collectives = require "mooncube.kernel.collectives"
local ir = require "mooncube.kernel.ir"
local views = require "mooncube.kernel.views"

---@type table<string, fun(w: mc.kernel.Writer, s: mc.kernel.Statement)>
local statements = {}
---@type table<string, fun(w: mc.kernel.Writer, s: mc.kernel.Statement): string>
local expressions = {}

local blocks = { statements = statements, expressions = expressions }

local EACH_LANE, WORD = "MC_EACH_LANE", 8

---What a GPU's shared memory cannot hold, such as the gradient of a large array, goes to its ordinary memory.
---@param w mc.kernel.Writer
---@param array { dtype: mc.Dtype, extents: any[] }
---@param name string
---@param budget "arrays"|"marks"
---@return string # how to reach it
local function declare_for_block(w, array, name, budget)
  local bytes = collectives.bytes_of(array)
  local declaration = ("%s %s[%d];"):format(w.c_type(array.dtype), name, views.size(array.extents))
  if w.target.is_gpu and bytes <= w.shared_bytes_left[budget] then
    w.shared_bytes_left[budget] = w.shared_bytes_left[budget] - bytes
    table.insert(w.declarations, ("__shared__ __align__(%d) %s"):format(collectives.ALIGNMENT, declaration))
    return name
  end
  local words = w.target.is_gpu and math.ceil(bytes / WORD / w.target.options.block) or 0
  w.source.kept_words = w.source.kept_words + words
  table.insert(w.kept, declaration)
  return "kept->" .. name
end

---@param w mc.kernel.Writer
---@param array mc.kernel.Array
---@return string
function blocks.array(w, array)
  local name, is_new = w:name(array, "shared")
  if is_new then w.names[array] = declare_for_block(w, array, name, "arrays") end
  return w.names[array]
end

---@param w mc.kernel.Writer
---@param s mc.kernel.Statement an access of a shared array
---@param first string the address of its first element, or of that one's mark
---@return string
function blocks.address(w, s, first)
  local terms, dimensions = { first }, views.row_major(s.array.extents, 1, 1)
  for axis = 1, s.rank do terms[axis + 1] = ("%s * %d"):format(w:use(s.args[axis]), dimensions[axis].stride) end
  return table.concat(terms, " + ")
end

---@param name string
---@param array mc.kernel.Array
---@return string
local function clearing_on_gpu(name, array)
  return ("for (int n = lane; n < %d; n += MC_BLOCK) %s[n] = 0;"):format(views.size(array.extents), name)
end

---A CPU's count of barriers goes on from block to block. A GPU's block clears its marks, before its first barrier.
function expressions.mark(w, s)
  local key = w:array(s.array) .. " marks"
  local name, is_new = w:name(key, "marks")
  if is_new then
    w.names[key] = declare_for_block(w, { dtype = "uint64", extents = s.array.extents }, name, "marks")
    if w.target.is_gpu then table.insert(w.declarations, clearing_on_gpu(w.names[key], s.array)) end
  end
  local barriers = w.target.is_gpu and "barriers" or "kept->barriers"
  return ("mc_note_use(%s, %s, lane, %s)"):format(blocks.address(w, s, w.names[key]), barriers, s.way)
end

---@param w mc.kernel.Writer
local function count_barrier(w)
  if w.phases.has_marks then w:line(w.target.is_gpu and "barriers++;" or "kept->barriers++;") end
end

function statements.barrier(w)
  if w.target.is_gpu then w:line("__syncthreads();") end
  count_barrier(w)
end

function statements.clear(w, s)
  local name = w:array(s.array)
  w:line("%s", w.target.is_gpu and clearing_on_gpu(name, s.array) or ("memset(%s, 0, sizeof %s);"):format(name, name))
end

---Has each thread put a value on a board, from which all can then read.
---@param w mc.kernel.Writer
---@param value mc.kernel.Statement
---@param place string
---@return string board
local function post(w, value, place)
  if w.target.is_gpu then
    local board = ("((%s *)mc_board())"):format(w.c_type(w:dtype(value)))
    w:line("%s[%s] = %s;", board, place, w:use(value))
    w:line("__syncthreads();")
    return board
  end
  local board = w:name({}, "board")
  w:keep(value, board)
  w:line("%s kept->%s[%s] = %s;", EACH_LANE, board, place, w:use(value))
  return "kept->" .. board
end

---@param w mc.kernel.Writer
---@param s mc.kernel.Statement
---@param text string its value in each lane
local function give(w, s, text)
  local name = w:name(s, "v")
  if w.target.is_gpu or s.is_total then return w:line("const %s %s = %s;", w.c_type(w:dtype(s)), name, text) end
  w.names[s] = w:keep(s, name)
  w:line("%s %s = %s;", EACH_LANE, w.names[s], text)
end

function statements.scan(w, s)
  local dtype, combine = w:dtype(s), w:operation(s.name, { s, s }, s)
  local name = "scan_" .. combine
  w:helper(name, ("MC_DEFINE_SCAN(%s, %s, %s)"):format(name, w.c_type(dtype), combine))
  if w.target.is_gpu then return give(w, s, ("%s(%s, %s)"):format(name, w:use(s.args[1]), s.is_total)) end
  local board = post(w, s.args[1], "lane")
  w:line("%s(%s);", name, board)
  if s.is_total then return give(w, s, board .. "[MC_BLOCK - 1]") end
  w.names[s] = board .. "[lane]"
end

function statements.rank(w, s)
  local dtype = w:dtype(s.args[1])
  w:helper("rank_" .. dtype, ("MC_DEFINE_RANK(rank_%s, %s)"):format(dtype, w.c_type(dtype)))
  give(w, s, ("rank_%s(%s, lane)"):format(dtype, post(w, s.args[1], "lane")))
end

function statements.exchange(w, s)
  give(w, s, ("%s[%s]"):format(post(w, s.args[1], w:use(s.args[2])), w:use(s.args[3])))
end

---The phase's statements, after which what others need of it is kept.
---@param w mc.kernel.Writer
---@param s mc.kernel.Statement
local function write_phase(w, s)
  local label, kept = w:name(s, "phase"), {}
  w:line("{")
  w:indented(function()
    for _, statement in ipairs(s.body) do
      w:statement(statement)
      if w.phases.is_kept[statement] then
        kept[statement] = w:keep(statement, "kept_" .. w:use(statement))
        w:line("%s = %s;", kept[statement], w:use(statement))
      end
    end
  end)
  w:line("} %s:;", label)
  for value, name in pairs(kept) do w.names[value] = name end
end

---@param w mc.kernel.Writer
---@param s mc.kernel.Statement
local function write_lane_loop(w, s)
  local has_tape, is_independent = false, w.target.is_independent
  ir.walk(s.body, function(inner)
    has_tape = has_tape or inner.op == "push" or inner.op == "pop"
    is_independent = is_independent and inner.op ~= "atomic" and inner.op ~= "mark"
  end)
  w:line("%s%s {", is_independent and "MC_INDEPENDENT " or "", EACH_LANE)
  w:indented(function()
    w:line("mc_thread_place place = first;")
    w:line("place.tid[MC_AXES - 1] += lane, place.position += lane;")
    if has_tape then w:line("place.tape += kept->taped[lane];") end
    for _, variable in ipairs(s.locals) do
      if not w.phases.is_kept[variable] then w:line("%s", w:declaration(variable)) end
    end
    write_phase(w, s)
    if has_tape then w:line("kept->taped[lane] = place.tape - first.tape;") end
  end)
  w:line("}")
  w.has_tape = w.has_tape or has_tape
end

function statements.phase(w, s)
  if not w.target.is_gpu then return write_lane_loop(w, s) end
  w.on_fault = s.votes and ("has_failed = true; goto %s;"):format((w:name(s, "phase"))) or nil
  write_phase(w, s)
  if s.votes then w:line("if (__syncthreads_or(has_failed)) return;") end
  if s.is_barrier then count_barrier(w) end
end

---Marks get only the shared memory that the arrays leave.
---@param plan mc.kernel.Phases
---@param block integer
---@return { arrays: integer, marks: integer } bytes
local function budgets_of(plan, block)
  local has_board, seen, taken = false, {}, 0
  ir.walk(plan.spine, function(s)
    has_board = has_board or s.op == "scan" or s.op == "rank"
    if not (s.array and s.array.is_shared) or seen[s.array] then return end
    seen[s.array], taken = true, taken + collectives.bytes_of(s.array)
  end)
  local board = { dtype = "uint64", extents = { has_board and block or 0 } }
  local bytes = collectives.MOST_SHARED_BYTES - collectives.bytes_of(board)
  return { arrays = bytes, marks = bytes - taken }
end

---On a CPU, the spine runs as the first lane.
---@param w mc.kernel.Writer
---@param plan mc.kernel.Phases
---@return mc.kernel.Function
function blocks.write(w, plan)
  local is_gpu = w.target.is_gpu
  w.shared_bytes_left = budgets_of(plan, w.target.options.block)
  w.declarations = {
    is_gpu and "const int lane = threadIdx.x;" or "const int lane = 0;",
    is_gpu and "bool has_failed = false;" or "const mc_thread_place first = place;",
  }
  if is_gpu and plan.has_marks then table.insert(w.declarations, "uint64_t barriers = 0;") end
  local fn = w:define("void mc_block(const uint64_t *word, mc_thread_place place, mc_kept *kept)", function()
    for _, s in ipairs(plan.spine) do w:statement(s) end
  end)
  if not is_gpu then table.insert(w.kept, "uint64_t barriers;") end
  if w.has_tape then
    table.insert(w.kept, "int64_t taped[MC_BLOCK];")
    table.insert(w.declarations, EACH_LANE .. " kept->taped[lane] = lane;")
  end
  table.insert(w.helpers, ("enum { MC_KEPT_WORDS = %d };"):format(w.source.kept_words))
  return fn
end

return blocks
