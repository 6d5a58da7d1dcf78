---Puts a kernel's launch on the tape. Each storage of floats that it writes becomes a new node.
local Adjoint = require "mooncube.gradient.adjoint"
local Backward = require "mooncube.gradient.backward"
local create = require "mooncube.array.create"
local doubts = require "mooncube.gradient.doubts"
local handle = require "mooncube.core.handle"
local ir = require "mooncube.kernel.ir"
local launch = require "mooncube.kernel.launch"
local layouts = require "mooncube.gradient.layouts"
local native = require "mooncube.core.native"
local tape = require "mooncube.gradient.tape"
local widen = require "mooncube.gradient.rules.wide_kernel"

local C = native.C

---The arrays of a launch that are views of one storage.
---@class mc.KernelStorage
---@field arrays mc.kernel.Array[]
---@field device string
---@field count integer
---@field is_written? boolean
---@field node? mc.Node before the launch
---@field old? integer the number of that node among the entry's inputs, if it is written

---@class mc.KernelRecord
---@field adjoint mc.kernel.Adjoint
---@field shape any
---@field saved table<any, any>
---@field layouts table<mc.kernel.Array, mc.Layout>
---@field storages mc.KernelStorage[]
---@field inputs table<integer, mc.Source> by the arrays' places in the adjoint's list, then by `old`
---@field outputs table<integer, mc.Source> by storage
---@field problem? string
---@field cause? string of the doubts that its routines may have
---@field is_saved table<mc.kernel.Array, any> else `saved` has only the array's shape
local Record = {}
Record.__index = Record

---@param adjoint mc.kernel.Adjoint
---@param found any[]
---@return mc.KernelStorage[]
---@return boolean is_tracked
local function group(adjoint, found)
  local storages, by_identity, is_tracked = {}, {}, false
  for _, array in ipairs(adjoint.arrays) do
    local a = found[array.input]
    local identity, count = tostring(layouts.storage(a).identity), tonumber(layouts.storage(a).count)
    local storage = by_identity[identity] or { arrays = {}, device = a.device, count = count, node = tape.node(a) }
    if #storage.arrays == 0 then storages[#storages + 1], by_identity[identity] = storage, storage end
    table.insert(storage.arrays, array)
    storage.is_written = storage.is_written or adjoint.uses[array].is_written
    is_tracked = is_tracked or storage.node ~= nil
  end
  return storages, is_tracked
end

---@param storage mc.KernelStorage
---@param first mc.Layout
---@param second mc.Layout
---@return boolean
local function overlap(storage, first, second)
  if layouts.are_apart(first, second, storage.count) then return false end
  local marks = create.api.zeros({ storage.count }, { dtype = "bool", device = storage.device })
  layouts.view(marks, first):assign(true)
  return layouts.view(marks, second):any() --[[@as boolean]]
end

---Keeps what the adjoint will read. Of a storage that is about to be written, only the part in view is copied.
---@param storage mc.KernelStorage
---@param found any[]
---@param may_replay boolean? a replay also needs what a launch adds to, or leaves as it is
function Record:save(storage, found, may_replay)
  for _, array in ipairs(storage.arrays) do
    local a, use = found[array.input], self.adjoint.uses[array]
    self.layouts[array] = layouts.of(a)
    self.is_saved[array] = use.kinds.load or use.extreme or (may_replay and storage.is_written and not storage.node)
    if not self.is_saved[array] then
      self.saved[array.input] = create.api.empty({}, { dtype = a.dtype, device = a.device }):broadcast(a.shape)
    elseif storage.is_written or tape.is_better_cut_out(a) then
      self.saved[array.input] = tape.cut_out(a)
    else
      self.saved[array.input] = tape.snapshot(a)
    end
    local is_tracked = storage.is_written and (storage.node or tape.is_float(a))
    if is_tracked and (layouts.storage(a).pinned or not tape.is_float(a)) then
      self.adjoint:refuse("a gradient cannot follow a write to the %s, whose memory others share", handle.show(a))
    end
  end
end

---@param storage mc.KernelStorage
function Record:check_overlaps(storage)
  for _, first in ipairs(storage.arrays) do
    for _, second in ipairs(self.adjoint.uses[first].is_written and storage.arrays or {}) do
      if first ~= second and overlap(storage, self.layouts[first], self.layouts[second]) then
        self.adjoint:refuse("it writes to an array that overlaps another of its arrays; pass one array, or a copy")
      end
    end
  end
end

---Hands the gradient of a written storage to the adjoint, as views.
---@param request mc.kernel.Request
---@param number integer
---@param gradient mc.Array?
---@param is_carried boolean?
---@param is_owned boolean?
---@return mc.Array? gradient which the adjoint turns into that of the storage's earlier contents
---@return boolean? is_owned
function Record:prepare(request, number, gradient, is_carried, is_owned)
  local storage, output, changes = self.storages[number], self.outputs[number], false
  for _, array in ipairs(storage.arrays) do
    local use = self.adjoint.uses[array]
    local is_undone = is_carried and (use.kinds.store or use.extreme)
    if use.is_replayed or (gradient and (is_undone or self.adjoint:needs_scratch(array))) then changes = true end
  end
  if changes and not is_owned then gradient, is_owned = Backward.own(output.node, output, gradient), true end
  for _, array in ipairs(gradient and storage.arrays or {}) do
    if self.adjoint.uses[array].is_written then
      request.incoming[array] = layouts.convert(gradient --[[@as mc.Array]], output.node.base, self.layouts[array])
      request.carried[array] = is_carried
    end
  end
  return gradient, is_owned
end

---@param gradients table<integer, mc.Array>
---@param wanted table<integer, true>
---@param owned table<integer, boolean>
---@return table<integer, mc.Array>
---@return table<integer, boolean>
function Record:pull(gradients, wanted, owned)
  local adjoint, is_nested = self.adjoint, next(tape.tracking(self.inputs)) ~= nil
  for _, gradient in pairs(gradients) do is_nested = is_nested or tape.node(gradient) ~= nil end
  if is_nested then adjoint:refuse("grad does not nest through kernels") end
  if self.problem then adjoint:refuse("its launch failed: %s", self.problem) end

  local saved = setmetatable({}, { __index = self.saved })
  local request = { shape = self.shape, saved = saved, incoming = {}, carried = {}, wanted = {} }
  local pulled, are_owned = {}, {}
  for number, storage in ipairs(self.storages) do
    if storage.is_written and #storage.arrays > 1 then self:check_overlaps(storage) end
    if self.outputs[number] then
      local old = storage.old or 0
      pulled[old], are_owned[old] = self:prepare(request, number, gradients[number], wanted[old], owned[number])
    end
  end
  for n, array in ipairs(adjoint.arrays) do request.wanted[array] = wanted[n] end
  local found = adjoint:run(request)
  for n, array in ipairs(adjoint.arrays) do pulled[n] = found[array] end
  for _, gradient in pairs(self.cause and pulled or {}) do
    doubts.note(self.cause, not gradient:isfinite():all()) -- now, since the next launch may change it in place
  end
  return pulled, are_owned
end

local CAUSES = setmetatable({}, { __mode = "k" })

---@param variant mc.kernel.Variant
---@return string? # what it means if the adjoint gives NaN and no limit is found
local function cause_of_doubts(variant)
  if not CAUSES[variant] then
    local causes, is_listed = {}, {}
    ir.walk(variant.region, function(s)
      local cause = s.op == "routine" and doubts.CAUSES[s.name]
      if cause and not is_listed[cause] then causes[#causes + 1], is_listed[cause] = cause, true end
    end)
    CAUSES[variant] = causes
  end
  local listed = table.concat(CAUSES[variant], ", or ")
  return listed ~= "" and ("in %s, a gradient is not finite, or %s"):format(variant.settings.name, listed) or nil
end

---What a written storage held before the launch. Elements that were not saved are NaN, so that no limit rests on them.
---@param storage mc.KernelStorage
---@param value_of fun(input: mc.Source?): mc.Array?
---@return mc.Array line in the order of memory, and free to be written
function Record:contents(storage, value_of)
  local dtype, old = widen.dtype(storage.arrays[1].dtype), value_of(self.inputs[storage.old or 0])
  if old then return tape.separate(layouts.flatten(old, storage.node.base):astype(dtype)) end
  local unknown = dtype:find("float") and 0 / 0 or 0
  local line = create.api.full({ storage.count }, unknown, { dtype = dtype, device = storage.device })
  for _, array in ipairs(storage.arrays) do
    if self.is_saved[array] then layouts.view(line, self.layouts[array]):assign(self.saved[array.input]) end
  end
  return line
end

---The launch once more, in float64, on copies.
---@param value_of fun(input: mc.Source?): mc.Array?
---@return table<integer, mc.Array>
function Record:again(value_of)
  local found, lines, made = {}, {}, {}
  for input, value in pairs(self.saved) do found[input] = value end
  for n, array in ipairs(self.adjoint.arrays) do
    found[array.input] = (value_of(self.inputs[n]) or found[array.input]):astype(widen.dtype(array.dtype))
  end
  for number, storage in ipairs(self.storages) do
    lines[number] = storage.is_written and self:contents(storage, value_of) or nil
    for _, array in ipairs(lines[number] and storage.arrays or {}) do
      found[array.input] = layouts.view(lines[number], self.layouts[array])
    end
  end
  launch.run(self.adjoint:once("float64", widen.variant, self.adjoint.variant), self.shape, found)
  for number, output in pairs(self.outputs) do made[number] = layouts.view(lines[number], output.layout) end
  return made
end

---@param node mc.Node
---@param like mc.Array
---@return mc.Source
local function storage_view(node, like)
  return { node = node, layout = node.base, dtype = like.dtype, device = like.device }
end

---@param adjoint mc.kernel.Adjoint
---@param storages mc.KernelStorage[]
---@param shape any
---@param found any[]
---@return mc.KernelRecord
function Record.new(adjoint, storages, shape, found)
  local self = setmetatable({
    adjoint = adjoint, shape = shape, storages = storages, saved = {}, layouts = {}, inputs = {}, outputs = {},
    is_saved = {}, cause = cause_of_doubts(adjoint.variant),
  }, Record)
  if self.cause then tape.expect_doubts(found) end
  for input, value in pairs(found) do
    if type(value) == "number" or (type(value) == "cdata" and not handle.is_array(value)) then
      self.saved[input] = value
    end
  end
  for n, array in ipairs(adjoint.arrays) do
    if adjoint.uses[array].kinds.load and not adjoint.uses[array].is_written then
      self.inputs[n] = tape.source(found[array.input])
    end
  end
  for number, storage in ipairs(storages) do
    self:save(storage, found, tape.expects_doubts())
    storage.old = storage.is_written and storage.node and #adjoint.arrays + number or nil
    if storage.old then self.inputs[storage.old] = storage_view(storage.node, found[storage.arrays[1].input]) end
  end
  return self
end

---@param plain function that launches with no tape
---@param variant mc.kernel.Variant
---@param shape any a C `mc_shape`
---@param found any[]
return function(plain, variant, shape, found)
  local adjoint = Adjoint.of(variant)
  local storages, is_tracked = group(adjoint, found)
  if not is_tracked then return plain(variant, shape, found) end

  local record = Record.new(adjoint, storages, shape, found)
  for _, storage in ipairs(storages) do C.mc_set_tag(found[storage.arrays[1].input], 0) end
  local finished, problem = pcall(plain, variant, shape, found)
  local tapes, outputs = tape.tracking(record.inputs), record.outputs
  for number, storage in ipairs(storages) do
    local a = found[storage.arrays[1].input]
    C.mc_set_tag(a, storage.node and storage.node.tag or 0)
    local is_output = next(tapes) and storage.is_written and tape.is_float(a)
    outputs[number] = is_output and storage_view(tape.track(a, tapes).node, a) or nil
  end
  record.problem = not finished and problem or nil
  local function pull(...) return record:pull(...) end
  ---@type function?
  local again = function(value_of) return record:again(value_of) end
  if variant.has_intrinsics then again = nil end -- their arrays cannot be widened
  tape.append({ inputs = record.inputs, outputs = outputs, saved = record.saved, pull = pull, again = again }, tapes)
  if not finished then error(problem, 0) end
end
