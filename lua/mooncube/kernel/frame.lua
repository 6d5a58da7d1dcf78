---One call of a Lua function, which is always inlined: its slots, upvalues and place in the source.
local decode = require "mooncube.core.bytecode"
local inputs = require "mooncube.kernel.inputs"
local ir = require "mooncube.kernel.ir"
local optional = require "mooncube.kernel.optional"
local tables = require "mooncube.kernel.tables"

---Several values, any of which may be nil.
---@alias mc.kernel.List { n: integer, [integer]: any }

---@class mc.kernel.Frame
---@field closure mc.kernel.Closure
---@field prototype mc.kernel.Prototype
---@field caller? mc.kernel.Frame
---@field base integer the key of slot 0 in the state
---@field outer_slots integer[] those of its callers that are still needed
---@field site string
---@field turn string which rounds of unrolled loops are being translated
---@field instruction mc.kernel.Instruction
---@field calls_builtin boolean which may call back, and then go on using its arguments
---@field varargs mc.kernel.List
---@field results mc.kernel.List of the last call or `...` that gave all its values
---@field cells table[] the upvalues that closures have made of its slots
---@field labels table<mc.kernel.Block, mc.kernel.Label>
---@field iteration mc.kernel.Integer of the innermost loop
---@field exit mc.kernel.Label
local Frame = {}
Frame.__index = Frame

---@param ... any
---@return mc.kernel.List
function Frame.pack(...) return { n = select("#", ...), ... } end

---@param closure mc.kernel.Closure
---@param caller mc.kernel.Frame?
---@param arguments mc.kernel.List
---@return mc.kernel.Frame
function Frame.enter(closure, caller, arguments)
  local prototype = closure.prototype
  local frame = setmetatable({
    closure = closure, prototype = prototype, caller = caller, cells = {}, labels = {}, turn = "",
    base = caller and caller.base + caller.prototype.slots + 1 or 0,
    outer_slots = caller and caller:slots_after_call() or {},
    site = ("%s@%p"):format(ir.unit.site, prototype), -- each round of an unrolled loop may call another function
    varargs = Frame.pack(unpack(arguments, prototype.parameters + 1, arguments.n)),
  }, Frame)
  for slot = 0, prototype.slots - 1 do frame:write(slot, nil) end
  for n = 1, prototype.parameters do frame:write(n - 1, arguments[n]) end
  -- One more slot keeps in the state the tables that only upvalues and `...` lead to.
  local kept = (closure.cells or frame.varargs.n > 0) and { closure, unpack(frame.varargs, 1, frame.varargs.n) }
  frame:write(prototype.slots, kept and tables.new(kept) or nil)
  return frame
end

---@param wanted fun(slot: integer): boolean?
---@return integer[] keys in the state
function Frame:slots(wanted)
  local slots, last = { unpack(self.outer_slots) }, self.prototype.slots
  for slot = 0, last do
    if slot == last or wanted(slot) then slots[#slots + 1] = self.base + slot end
  end
  return slots
end

---@param block mc.kernel.Block
---@return integer[]
function Frame:slots_at(block)
  return self:slots(function(slot) return block.live[slot] or block.captured[slot] end)
end

---@return integer[]
function Frame:slots_after_call()
  local call = self.instruction
  if not call.needed then return self:slots(function() return true end) end -- for a metamethod
  return self:slots(function(slot) return call.needed[slot] or (self.calls_builtin and slot > call.a) end)
end

---@param instruction mc.kernel.Instruction
function Frame:move_to(instruction)
  self.instruction = instruction
  ir.unit.frame = self
  if not self.closure.is_library then ir.unit.place = ("%s:%d"):format(self.prototype.chunk, instruction.line) end
  ir.unit.site = ("%s>%d%s"):format(self.site, instruction.pc, self.turn)
end

---@param slot integer
---@return string
function Frame:name_of(slot)
  local name = decode.local_name(self.prototype, slot, self.instruction.pc)
  return name and ('the variable "%s"'):format(name) or "a value"
end

---@param value any
---@param name string
---@return any
local function unless_conflicting(value, name)
  if type(value) == "table" and rawget(value, "conflict") then ir.refuse("%s %s", name, value.conflict) end
  return value
end

---@param slot integer
---@return any
function Frame:read(slot)
  local value = ir.unit.state[self.base + slot]
  if type(value) ~= "table" or not rawget(value, "conflict") then return value end
  return unless_conflicting(value, self:name_of(slot))
end

---@param slot integer
---@return any
function Frame:use(slot)
  local value = self:read(slot)
  return optional.is(value) and optional.value(value, self:name_of(slot)) or value
end

---@param slot integer
---@param value any
function Frame:write(slot, value) ir.unit.state[self.base + slot] = value end

---@param first integer
---@param count integer
---@param more? mc.kernel.List
---@return mc.kernel.List
function Frame:read_list(first, count, more)
  local list = { n = count + (more and more.n or 0) }
  for n = 1, list.n do
    if n <= count then list[n] = self:read(first + n - 1) else list[n] = more and more[n - count] end
  end
  return list
end

---@param first integer
---@param count integer -1 keeps them all for the next instruction
---@param list mc.kernel.List
function Frame:write_list(first, count, list)
  self.results = list
  for n = 1, count do self:write(first + n - 1, list[n]) end
end

---An upvalue is a slot until that goes out of scope, then a table with one field; or else it is outside the kernel.
---@param slot integer
---@return table
function Frame:open_cell(slot)
  for n = #self.cells, 1, -1 do
    local cell = self.cells[n]
    if cell.slot == self.base + slot and not ir.unit.state[cell] then return cell end
  end
  local cell = tables.identity()
  cell.slot, self.cells[#self.cells + 1] = self.base + slot, cell
  return cell
end

---@param prototype mc.kernel.Prototype
---@return mc.kernel.Closure
function Frame:make_closure(prototype)
  local cells = {}
  for n, source in ipairs(prototype.upvalues) do
    cells[n] = source.slot and self:open_cell(source.slot) or self:cell(source.upvalue)
  end
  local outer = self.closure
  local closure = { prototype = prototype, cells = cells, input = outer.input, is_library = outer.is_library }
  return setmetatable(closure, inputs.Closure)
end

---@param first integer
function Frame:close_upvalues(first)
  for _, cell in ipairs(self.cells) do
    if cell.slot >= self.base + first and not ir.unit.state[cell] then
      ir.unit.state[cell] = setmetatable({ ir.unit.state[cell.slot] }, tables.Fields)
    end
  end
end

---@param index integer from 0
---@return table
function Frame:cell(index)
  return self.closure.cells and self.closure.cells[index + 1] or { input = self.closure.input, upvalue = index + 1 }
end

---@param index integer
---@return any
function Frame:read_upvalue(index)
  local cell, state = self:cell(index), ir.unit.state
  if cell.upvalue then return ir.unit.inputs:get("upvalue", cell.input, cell.upvalue) end
  local name = ('the variable "%s"'):format(self.prototype.upvalues[index + 1].name)
  if state[cell] then return unless_conflicting(state[cell][1], name) end
  return unless_conflicting(state[cell.slot], name)
end

---@param index integer
---@param value any
function Frame:write_upvalue(index, value)
  local cell = self:cell(index)
  if cell.upvalue then
    local name = self.prototype.upvalues[index + 1].name
    ir.refuse('a kernel cannot assign to "%s", which is outside it; write to an array, or use mc.atomic_add', name)
  end
  if ir.unit.state[cell] then return tables.set(cell, 1, value) end
  ir.unit.state[cell.slot] = value
end

return Frame
