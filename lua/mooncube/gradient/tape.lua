---Which storages are tracked, and what has been done with them. Several tapes may be open: an operation goes on each
---that tracks one of its operands, which is all that nesting takes.
local entries = require "mooncube.gradient.entries"
local ffi = require "ffi"
local handle = require "mooncube.core.handle"
local layouts = require "mooncube.gradient.layouts"
local native = require "mooncube.core.native"

jit.off(true, true) -- no two passes through this code are alike, so compiling it costs more than it saves

local C, is_array = native.C, handle.is_array

---One version of a storage's contents, and the view that made it. Most fields are in a metatable that it shares.
---@class mc.Node: mc.Source
---@field tag integer
---@field form mc.Form
---@field count integer of elements
---@field base mc.Layout that of its gradient; it covers the storage
---@field tapes table<mc.Tape, true> never changed, since nodes share it
---@field is_delicate? boolean whether an operation that may note a doubt reads it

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
---@field entries (mc.Entry|mc.PackedEntry)[] read them through `tape.entry`
---@field nodes mc.Node[]
---@field models table<table, table<mc.Form, table>> the metatables of nodes, by their tapes and form
---@field expects_doubts? boolean whether it may have to be replayed, so that its entries must outlast their use

local tape = {}

local open = {} ---@type table<mc.Tape, true>
local nodes = {} ---@type table<integer, mc.Node> by tag, while a tape of theirs is open
local last_tag = 0
local tags ---@type ffi.cdata* a C `mc_tags`
local give_tag, end_tag, snapshot, free = C.mc_tags_give, C.mc_tags_end, C.mc_snapshot, C.mc_array_release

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
  if not tags then
    local made = ffi.new("mc_tags *[1]")
    native.call("grad", C.mc_tags_make, made)
    tags = ffi.gc(made[0], C.mc_tags_free)
  end
  local new = { entries = {}, nodes = {}, models = {} }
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
    if not is_needed and nodes[node.tag] == node then
      end_tag(tags, node.tag)
      nodes[node.tag] = nil
    end
  end
  while last_tag > 0 and not nodes[last_tag] do last_tag = last_tag - 1 end
  if last_tag == 0 and not native.is_recording then nodes, tags = {}, C.mc_tags_free(ffi.gc(tags, nil)) end
  closing.nodes, closing.models = {}, {}
end

---@param values table<any, any>
local function free_arrays(values)
  for _, value in pairs(values) do
    if is_array(value) then free(value) end
  end
end

---@param listed mc.Entry|mc.PackedEntry
---@param change integer
---@return integer users
local function count_users(listed, change)
  local key = listed.pull and "users" or entries.USERS
  listed[key] = (listed[key] or 0) + change
  return listed[key]
end

---@param listed mc.Entry|mc.PackedEntry
---@param entry? mc.Entry what `tape.entry` gave for it
function tape.release(listed, entry)
  if count_users(listed, -1) > 0 then return end
  if not listed.pull then entries.free(listed) end
  free_arrays((entry or listed).saved or {})
end

---@param a mc.Array
---@return boolean
function tape.is_float(a) return handle.describe("grad", a).dtype >= C.MC_FLOAT16 end

---@param a any
---@return mc.Node? nil unless it is a tracked array
function tape.node(a) return last_tag > 0 and is_array(a) and nodes[select(2, layouts.form(a)).tag] or nil end

---@param form mc.Form
---@param info any a C `mc_form`
---@return mc.Source?
local function source_of(form, info)
  local node, offset = form.is_float and nodes[info.tag], info.offset
  if not node then return nil end
  if node.form == form and node.layout.offset == offset then return node end
  return setmetatable({ node = node, layout = layouts.at(form, offset) }, form)
end

---@param a any
---@return mc.Source? nil unless it is a tracked array of floats
function tape.source(a) return is_array(a) and source_of(layouts.form(a)) or nil end

---The same elements, untracked, which later writes do not change.
---@param a mc.Array
---@param out? mc.Array
---@return mc.Array
function tape.snapshot(a, out)
  out = out or handle.new()
  native.call("grad", snapshot, a, out)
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
  local form, info = layouts.form(a)
  return info.copied and form.size * SMALL_PART <= form.count
end

---@param tapes table<mc.Tape, true>
---@param form mc.Form
---@return table
local function model_of(tapes, form)
  local models = next(tapes).models
  models[tapes] = models[tapes] or {}
  local model = models[tapes][form]
  if not model then
    local base = layouts.covers(form.layout, form.count) and form.layout or layouts.line(form.count)
    model = { form = form, layout = form.layout, dtype = form.dtype, device = form.device, count = form.count,
      base = base, tapes = tapes, is_source = true }
    model.__index, models[tapes][form] = model, model
  end
  return model
end

---Makes what the storage of `a` now holds a new node.
---@param a mc.Array
---@param tapes table<mc.Tape, true> at least one
---@return mc.Node
function tape.track(a, tapes)
  local form, info = layouts.form(a)
  local old, offset = nodes[info.tag], info.offset
  local node = setmetatable({ tag = last_tag + 1, node = false }, model_of(tapes, form))
  if offset ~= 0 then node.layout = layouts.at(form, offset) end
  local base = old and old.base or rawequal(node.base, form.layout) and node.layout or node.base
  if not rawequal(base, node.base) then node.base = base end
  native.call("grad", give_tag, tags, a, node.tag)
  last_tag, nodes[node.tag], node.node = node.tag, node, node
  for each in pairs(tapes) do each.nodes[#each.nodes + 1] = node end
  return node
end

---@param set table<mc.Tape, true>
---@param other table<mc.Tape, true>
---@return boolean
local function is_within(set, other)
  for each in pairs(set) do
    if not other[each] then return false end
  end
  return true
end

---@param sources table<any, mc.Source>
---@return table<mc.Tape, true> # the open tapes that track any of them; it must not be changed
function tape.tracking(sources)
  local tapes = {}
  for _, source in pairs(sources) do
    for each in pairs(source.node.tapes) do tapes[each] = open[each] end
  end
  for _, source in pairs(sources) do
    local own = source.node.tapes
    if is_within(own, tapes) and is_within(tapes, own) then return own end
  end
  return tapes
end

---@param entry mc.Entry|mc.PackedEntry
---@param tapes table<mc.Tape, true>
function tape.append(entry, tapes)
  count_users(entry, 0)
  for each in pairs(tapes) do
    each.entries[#each.entries + 1] = entry
    count_users(entry, 1)
  end
end

---@param a mc.Array
---@return mc.Array saved
---@return mc.Source? source which has the layout of what is saved
local function save(a)
  local form, info = layouts.form(a)
  local source = source_of(form, info)
  if not (info.copied and tape.is_better_cut_out(a)) then return tape.snapshot(a), source end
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
  if not (source and nodes[source.node.tag] == source.node) then return saved end
  local own = tape.snapshot(saved)
  native.call("grad", give_tag, tags, own, source.node.tag)
  return own
end

---@param listed mc.Entry|mc.PackedEntry
---@return mc.Entry
function tape.entry(listed)
  if listed.pull then return listed end
  local recipe, saved, count, sources = entries.unpack(listed)
  local inputs, outputs = {}, {}
  for n, source in pairs(sources) do
    if n <= count then inputs[n] = source else outputs[n - count] = source end
  end
  local entry = { inputs = inputs, outputs = outputs, saved = saved, users = 1 }
  function entry.pull(gradients, wanted)
    local x, y = {}, {}
    for n = 1, count do x[n] = tape.restore(saved[n], inputs[n]) end
    for n = 1, #saved - count do y[n] = tape.restore(saved[count + n], outputs[n]) end
    return recipe.rule(gradients, x, y, wanted), nil
  end
  entry.again = recipe.again and function(value_of)
    local x = {}
    for n = 1, count do x[n] = value_of(inputs[n]) or saved[n] end
    return { recipe.again(x, { unpack(saved, count + 1) }) }
  end
  return entry
end

---From the gradients `g` of the results `y`, which are nil where none came, to those of the operands `x` that are
---`wanted`. It is made of ordinary operations, and gives none of `x` or `y` itself. The tape casts and moves what it
---gives, and sums what was broadcast.
---@alias mc.Rule fun(g: mc.Array[], x: any[], y: mc.Array[], wanted: table<integer, true>): table<integer, mc.Array>

---Runs an operation on untracked copies of its operands, and puts it on the tapes that track them.
---@param recipe mc.Recipe one for all calls keeps the tape small
---@param operands any[] arrays, and other values, which pass as they are; none is nil
---@param run fun(x: any[]): mc.Array, ... gives the results, in handles that become the tracked ones. It must not keep
---those of `x`
---@return mc.Array ...
function tape.record_by(recipe, operands, run)
  local count, sources, saved, is_tracked = #operands, {}, {}, false
  for n, operand in ipairs(operands) do
    if is_array(operand) then saved[n], sources[n] = save(operand) else saved[n] = operand end
  end
  local tapes, results, values = tape.tracking(sources), { run(saved) }, {}
  for n = 1, count do values[n] = saved[n] end
  for n, result in ipairs(results) do
    values[count + n] = tape.snapshot(result, result)
    for place = 1, count do saved[place] = not rawequal(saved[place], result) and saved[place] end
    if next(tapes) and layouts.form(result).is_float then
      sources[count + n], is_tracked = tape.track(result, tapes), true
    end
  end
  if is_tracked then tape.append(entries.pack(recipe, values, count, sources), tapes) end
  free_arrays(saved)
  return unpack(results)
end

---The same, with a recipe of its own.
---@param operands any[]
---@param run fun(x: any[]): mc.Array, ...
---@param rule mc.Rule
---@param again? true|fun(x: any[], y: mc.Array[]): mc.Array, ... true if `run` and `rule` serve for that as they are
---@return mc.Array ...
function tape.record(operands, run, rule, again)
  local recipe = { rule = rule, again = again }
  if again == true then recipe.again = function(x) return tape.record_by(recipe, x, run) end end
  return tape.record_by(recipe, operands, run)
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
    local form = layouts.form(x[1])
    local covers = layouts.covers(form.layout, form.count)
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
  local tapes = { [recorded] = true }
  if not node then
    tape.track(own, tapes)
    return own
  end
  for each in pairs(node.tapes) do tapes[each] = true end
  node.tapes, recorded.nodes[#recorded.nodes + 1] = tapes, node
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
