---Which storages are tracked, and what has been done with them. Several tapes may be open: an operation goes on each
---that tracks one of its operands, which is all that nesting takes.
local ffi = require "ffi"
local handle = require "mooncube.core.handle"
local layouts = require "mooncube.gradient.layouts"
local native = require "mooncube.core.native"

jit.off(true, true) -- no two passes through this code are alike, so compiling it costs more than it saves

local C, is_array = native.C, handle.is_array

---One version of a storage's contents.
---@class mc.Node
---@field tag integer
---@field count integer of elements
---@field base mc.Layout that of its gradient; it covers the storage
---@field tapes table<mc.Tape, true>
---@field is_delicate? boolean whether an operation that may note a doubt reads it
---@field holders mc.Array[] a view of each storage that has had its tag

---A view of a node.
---@class mc.Source
---@field node mc.Node
---@field layout mc.Layout
---@field dtype mc.Dtype
---@field device string

---`pull` gives the inputs' gradients from the outputs', where `wanted`. A gradient that is `owned` is stored in its
---node's base layout and has no other user, so it may be changed in place; `pull` may give such a list too.
---@class mc.Entry
---@field inputs table<integer, mc.Source>
---@field outputs table<integer, mc.Source>
---@field pull fun(gradients: table<integer, mc.Array>, wanted: table<integer, true>, owned: table): table, table?
---@field saved table<any, any> its arrays are freed with the entry
---@field users? integer tapes that still need it
---@field again? fun(value_of: fun(input: mc.Source?): mc.Array?): table<integer, mc.Array> outputs of other inputs

---@class mc.Tape
---@field entries mc.Entry[]
---@field nodes mc.Node[]
---@field expects_doubts? boolean whether it may have to be replayed, so that its entries must outlast their use

local tape = {}

local open = {} ---@type table<mc.Tape, true>
local nodes = {} ---@type table<integer, mc.Node> by tag, while a tape of theirs is open
local last_tag = 0

local SMALL_PART = 16

local pauses = 0

---@return boolean
function tape.is_any_open() return pauses > 0 or next(open) ~= nil end

---@return integer
function tape.count_open()
  local count = 0
  for _ in pairs(open) do count = count + 1 end
  return count
end

---Calls a function while the open tapes record nothing, so that what they track is constant to it.
---@param fn function
---@param ... any
---@return any ...
function tape.paused(fn, ...)
  local outer = open
  local function resume(finished, ...)
    open, pauses = outer, pauses - 1
    native.is_recording = tape.is_any_open()
    if not finished then error((...), 0) end
    return ...
  end
  open, pauses = {}, pauses + 1
  return resume(pcall(fn, ...))
end

---To be called by an operation whose rule may note a doubt.
---@param operands table<any, any>
function tape.expect_doubts(operands)
  for _, operand in pairs(operands) do
    local node = tape.node(operand)
    for each in pairs(node and node.tapes or {}) do each.expects_doubts, node.is_delicate = true, true end
  end
end

---@return boolean
function tape.expects_doubts()
  for each in pairs(open) do
    if each.expects_doubts then return true end
  end
  return false
end

---@return mc.Tape
function tape.open()
  local new = { entries = {}, nodes = {} }
  open[new], native.is_recording = true, true
  return new
end

---@param closing mc.Tape
function tape.close(closing)
  open[closing] = nil
  native.is_recording = tape.is_any_open()
  for _, node in ipairs(closing.nodes) do
    local is_needed = false
    for other in pairs(node.tapes) do is_needed = is_needed or open[other] end
    if not is_needed then
      for _, holder in ipairs(node.holders) do
        if layouts.storage(holder).tag == node.tag then C.mc_set_tag(holder, 0) end
        holder:free()
      end
      nodes[node.tag], node.holders = nil, {}
    end
  end
  closing.nodes = {}
end

---@param entry mc.Entry
function tape.release(entry)
  entry.users = entry.users - 1
  for _, saved in pairs(entry.users == 0 and entry.saved or {}) do
    if is_array(saved) then saved:free() end
  end
end

---@param a mc.Array
---@return boolean
function tape.is_float(a) return handle.describe("grad", a).dtype >= C.MC_FLOAT16 end

---@param a any
---@return mc.Node? nil unless it is a tracked array
function tape.node(a) return is_array(a) and nodes[tonumber(layouts.storage(a).tag)] or nil end

---@param a any
---@return mc.Source? nil unless it is a tracked array of floats
function tape.source(a)
  local node = tape.node(a)
  if not (node and tape.is_float(a)) then return nil end
  return { node = node, layout = layouts.of(a), dtype = a.dtype, device = a.device }
end

---The same elements, untracked, which later writes do not change.
---@param a mc.Array
---@param out? mc.Array
---@return mc.Array
function tape.snapshot(a, out)
  out = out or handle.new()
  native.call("grad", C.mc_snapshot, a, out)
  return out
end

---A snapshot that holds only the elements in view.
---@param a mc.Array
---@return mc.Array
function tape.cut_out(a)
  local shared = tape.snapshot(a)
  local part = shared:copy():eval()
  shared:free()
  return part
end

---Whether it is like a row of a history that is filled step by step. A snapshot would make each write copy all rows.
---@param a mc.Array
---@return boolean
function tape.is_better_cut_out(a)
  local storage = layouts.storage(a)
  return storage.copied and a.size * SMALL_PART <= storage.count
end

---@param a mc.Array
---@param node mc.Node
local function tag(a, node)
  table.insert(node.holders, a:readonly())
  C.mc_set_tag(a, node.tag)
end

---Makes what the storage of `a` now holds a new node.
---@param a mc.Array
---@param tapes table<mc.Tape, true>
---@return mc.Source
function tape.track(a, tapes)
  local count, layout, old = tonumber(layouts.storage(a).count) --[[@as integer]], layouts.of(a), tape.node(a)
  local base = old and old.base or layouts.covers(layout, count) and layout or layouts.line(count)
  last_tag = last_tag + 1
  local node = { tag = last_tag, count = count, base = base, tapes = {}, holders = {} }
  for each in pairs(tapes) do tape.include(each, node) end
  nodes[last_tag] = node
  tag(a, node)
  return { node = node, layout = layout, dtype = a.dtype, device = a.device }
end

---@param into mc.Tape
---@param node mc.Node
function tape.include(into, node) node.tapes[into], into.nodes[#into.nodes + 1] = true, node end

---@param sources table<any, mc.Source>
---@return table<mc.Tape, true> # the open tapes that track any of them
function tape.tracking(sources)
  local tapes = {}
  for _, source in pairs(sources) do
    for each in pairs(source.node.tapes) do tapes[each] = open[each] end
  end
  return tapes
end

---@param entry mc.Entry
---@param tapes table<mc.Tape, true>
function tape.append(entry, tapes)
  entry.users = 0
  for each in pairs(tapes) do each.entries[#each.entries + 1], entry.users = entry, entry.users + 1 end
end

---@param a mc.Array
---@return mc.Array saved
---@return mc.Source? source which has the layout of what is saved
local function save(a)
  local source = tape.source(a)
  if not tape.is_better_cut_out(a) then return tape.snapshot(a), source end
  local part, tapes = tape.cut_out(a), tape.tracking({ source })
  if not source then return part, nil end
  local own = tape.track(tape.snapshot(part), tapes)
  local function again(value_of) return { value_of(source) } end
  tape.append({ inputs = { source }, outputs = { own }, saved = {}, pull = tape.pass, again = again }, tapes)
  return part, own
end

---What was saved, tracked again where an outer tape still needs that.
---@param saved any
---@param source mc.Source?
---@return any
function tape.restore(saved, source)
  local node = source and nodes[source.node.tag]
  if not node then return saved end
  local own = tape.snapshot(saved)
  tag(own, node)
  return own
end

---@param saved any[]
---@param first integer
---@param count integer
---@param sources table<integer, mc.Source>
---@return any[]
local function restore(saved, first, count, sources)
  local list = {}
  for n = 1, count do list[n] = tape.restore(saved[first + n - 1], sources[n]) end
  return list
end

---From the gradients `g` of the results `y`, which are nil where none came, to those of the operands `x` that are
---`wanted`. It is made of ordinary operations, and gives none of `x` or `y` itself. The tape casts and moves what it
---gives, and sums what was broadcast.
---@alias mc.Rule fun(g: mc.Array[], x: any[], y: mc.Array[], wanted: table<integer, true>): table<integer, mc.Array>

---Runs an operation on untracked copies of its operands, and puts it on the tapes that track them.
---@param operands any[] arrays, and other values, which pass as they are; none is nil
---@param run fun(x: any[]): mc.Array, ... gives the results, in handles that become the tracked ones
---@param rule mc.Rule
---@param again? true|fun(x: any[], y: mc.Array[]): mc.Array, ... the operation on other operands, which are tracked and
---may be float64, for a replay; `y` are the first results. True if `run` and `rule` serve for that as they are
---@return mc.Array ...
function tape.record(operands, run, rule, again)
  local count, inputs, outputs, saved = #operands, {}, {}, {}
  for n, operand in ipairs(operands) do
    if is_array(operand) then saved[n], inputs[n] = save(operand) else saved[n] = operand end
  end
  local tapes, results = tape.tracking(inputs), { run(saved) }
  for n, result in ipairs(results) do
    tape.snapshot(result, result)
    saved[count + n] = tape.snapshot(result)
    outputs[n] = next(tapes) and tape.is_float(result) and tape.track(result, tapes) or nil
  end
  local entry, made = { inputs = inputs, outputs = outputs, saved = saved, users = 1 }, #results
  function entry.pull(gradients, wanted)
    return rule(gradients, restore(saved, 1, count, inputs), restore(saved, count + 1, made, outputs), wanted), nil
  end
  entry.again = again and function(value_of)
    local x = {}
    for n = 1, count do x[n] = value_of(inputs[n]) or saved[n] end
    if again == true then return { tape.record(x, run, rule, true) } end
    return { again(x, { unpack(saved, count + 1, count + made) }) }
  end
  if next(outputs) then tape.append(entry, tapes) else tape.release(entry) end
  return unpack(results)
end

---The rule of an operation that leaves its values as they are.
---@param g mc.Array[]
---@return mc.Array[]
function tape.pass(g) return { g[1] } end

---Gives a result the gradients of a model, which computes the same values from tracked arrays by ordinary operations.
---@param result mc.Array untracked; this handle becomes the tracked one
---@param model mc.Array of the same shape
---@return mc.Array result
function tape.with_slope_of(result, model)
  return (tape.record({ model }, function() return result end, tape.pass, function(x) return x[1] end))
end

---A writable array that has a storage to itself. It shares memory with `a` where it can, until either is written.
---@param a mc.Array
---@return mc.Array
function tape.separate(a)
  return (tape.record({ a }, function(x)
    local covers = layouts.covers(layouts.of(x[1]), tonumber(layouts.storage(x[1]).count) --[[@as integer]])
    return covers and not handle.describe("grad", x[1]).readonly and tape.snapshot(x[1]) or x[1]:copy()
  end, tape.pass, true))
end

---A copy that a tape tracks.
---@param recorded mc.Tape
---@param a mc.Array
---@return mc.Array
function tape.watch(recorded, a)
  local own = tape.separate(a)
  local node = tape.node(own)
  if node then tape.include(recorded, node) else tape.track(own, { [recorded] = true }) end
  return own
end

---A list of pointers that a C function takes, as a Lua list.
---@param pointers any
---@param count integer
---@return mc.Array[]
function tape.listed(pointers, count)
  local list = {}
  for n = 1, count do list[n] = pointers[n - 1] end
  return list
end

---@param list mc.Array[]
---@return ffi.cdata*
function tape.pointers(list) return ffi.new("const mc_array *[?]", #list + 1, list) end

return tape
