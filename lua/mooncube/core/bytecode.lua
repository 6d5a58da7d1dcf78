---Reads the output of `string.dump`, which unlike `jit.util` does not change once a function has run hot.
local ffi = require "ffi"

local decode = {}

local OPCODES = {}
for name in ([[
  ISLT ISGE ISLE ISGT ISEQV ISNEV ISEQS ISNES ISEQN ISNEN ISEQP ISNEP ISTC ISFC IST ISF ISTYPE ISNUM MOV NOT UNM LEN
  ADDVN SUBVN MULVN DIVVN MODVN ADDNV SUBNV MULNV DIVNV MODNV ADDVV SUBVV MULVV DIVVV MODVV POW CAT
  KSTR KCDATA KSHORT KNUM KPRI KNIL UGET USETV USETS USETN USETP UCLO FNEW TNEW TDUP GGET GSET
  TGETV TGETS TGETB TGETR TSETV TSETS TSETB TSETM TSETR CALLM CALL CALLMT CALLT ITERC ITERN VARG ISNEXT
  RETM RET RET0 RET1 FORI JFORI FORL IFORL JFORL ITERL IITERL JITERL LOOP ILOOP JLOOP JMP
  BNOT BAND BOR BXOR BSHL BSHR BSAR
]]):gmatch("%S+") do
  OPCODES[#OPCODES + 1] = name
end

local SIGNATURE, STRIPPED, TWO_SLOT_FRAMES, JUMP_BIAS = "\27LJ\2", 2, 8, 0x8000
local OF_PARENT, INDEX_MASK, FIRST_STRING_TAG, HIDDEN_NAMES = 0x8000, 0x3fff, 5, 7

---@class mc.kernel.Instruction
---@field op string its name, or its number if that is not known
---@field a integer
---@field b integer
---@field c integer
---@field d integer b and c together
---@field pc integer
---@field target integer where it jumps, if it does
---@field line integer
---@field needed? table<integer, true> the slots that outlive a call; graph.lua sets it

---@class mc.kernel.Prototype
---@field code mc.kernel.Instruction[]
---@field parameters integer
---@field slots integer how many it uses
---@field first_argument integer of a call, counted from the function's slot
---@field upvalues { slot?: integer, upvalue?: integer, name: string }[] where a closure finds each in its parent
---@field objects table<integer, any> strings, template tables, 64-bit integers and prototypes, from 0
---@field numbers table<integer, number> from 0
---@field locals { name?: string, first: integer, last: integer }[]
---@field chunk string
---@field graph? mc.kernel.Graph

---@class mc.kernel.Reader
---@field text string
---@field at integer
local Reader = {}
Reader.__index = Reader

---@param size integer
---@return integer
function Reader:unsigned(size)
  local value = 0
  for place = size - 1, 0, -1 do value = value * 256 + self.text:byte(self.at + place) end
  self.at = self.at + size
  return value
end

---@return integer
function Reader:varint()
  local value, unit = 0, 1
  repeat
    local byte = self:unsigned(1)
    value, unit = value + byte % 128 * unit, unit * 128
  until byte < 128
  return value
end

---@param size integer
---@return string
function Reader:bytes(size)
  self.at = self.at + size
  return self.text:sub(self.at - size, self.at - 1)
end

---@return string
function Reader:name() return self:bytes(self.text:find("\0", self.at, true) - self.at + 1):sub(1, -2) end

---@param ctype string
---@param low integer
---@return any
function Reader:wide(ctype, low)
  local halves = ffi.new("uint32_t[2]", low, self:varint())
  local joined = ffi.new(ctype .. "[1]")
  ffi.copy(joined, halves, 8)
  return joined[0]
end

---@return number
function Reader:number()
  local tagged = self:varint()
  local low = math.floor(tagged / 2)
  return tagged % 2 == 1 and self:wide("double", low) or bit.tobit(low)
end

---@return any
function Reader:table_entry()
  local tag = self:varint()
  if tag >= FIRST_STRING_TAG then return self:bytes(tag - FIRST_STRING_TAG) end
  if tag == 4 then return self:wide("double", self:varint()) end
  if tag == 3 then return bit.tobit(self:varint()) end
  if tag > 0 then return tag == 2 end
end

---@param children mc.kernel.Prototype[]
---@return any
function Reader:object(children)
  local tag = self:varint()
  if tag >= FIRST_STRING_TAG then return self:bytes(tag - FIRST_STRING_TAG) end
  if tag == 0 then return table.remove(children) end
  if tag == 4 then return ffi.new("complex", self:wide("double", self:varint()), self:wide("double", self:varint())) end
  if tag > 1 then return self:wide(tag == 2 and "int64_t" or "uint64_t", self:varint()) end
  local template, listed, keyed = {}, self:varint(), self:varint()
  for index = 0, listed - 1 do template[index] = self:table_entry() end
  for _ = 1, keyed do
    local key = self:table_entry()
    template[key] = self:table_entry()
  end
  return template
end

---@param prototype mc.kernel.Prototype
---@param first_line integer
---@param lines integer
function Reader:debug_information(prototype, first_line, lines)
  for _, instruction in ipairs(prototype.code) do
    instruction.line = first_line + self:unsigned(lines < 256 and 1 or lines < 65536 and 2 or 4)
  end
  for _, upvalue in ipairs(prototype.upvalues) do upvalue.name = self:name() end
  local first = 0
  while self.text:byte(self.at) ~= 0 do
    local name = self.text:byte(self.at) >= HIDDEN_NAMES and self:name() or nil
    self.at = self.at + (name and 0 or 1)
    first = first + self:varint()
    table.insert(prototype.locals, { name = name, first = first, last = first + self:varint() - 1 })
  end
end

---@param children mc.kernel.Prototype[] those read and not yet claimed by their parent
---@param flags integer
---@param chunk string
---@return mc.kernel.Prototype
function Reader:prototype(children, flags, chunk)
  local _, parameters, slots, upvalues = self:bytes(4):byte(1, 4)
  local objects, numbers, instructions = self:varint(), self:varint(), self:varint()
  local has_names = bit.band(flags, STRIPPED) == 0 and self:varint() > 0
  local first_line, lines = has_names and self:varint() or 0, has_names and self:varint() or 0
  ---@type mc.kernel.Prototype
  local prototype = {
    code = {}, upvalues = {}, objects = {}, numbers = {}, locals = {}, parameters = parameters, slots = slots,
    chunk = chunk, first_argument = bit.band(flags, TWO_SLOT_FRAMES) ~= 0 and 2 or 1,
  }
  for pc = 1, instructions do
    local op, a, c, b = self:bytes(4):byte(1, 4)
    local d = 256 * b + c
    prototype.code[pc] = {
      op = OPCODES[op + 1] or tostring(op), a = a, b = b, c = c, d = d, pc = pc, target = pc + 1 + d - JUMP_BIAS,
      line = 0,
    }
  end
  for n = 1, upvalues do
    local source = self:unsigned(2)
    prototype.upvalues[n] = { [source >= OF_PARENT and "slot" or "upvalue"] = bit.band(source, INDEX_MASK), name = "?" }
  end
  for index = objects - 1, 0, -1 do prototype.objects[index] = self:object(children) end
  for index = 0, numbers - 1 do prototype.numbers[index] = self:number() end
  if has_names then self:debug_information(prototype, first_line, lines) end
  return prototype
end

local decoded = setmetatable({}, { __mode = "k" }) ---@type table<function, mc.kernel.Prototype>

---@param fn function written in Lua
---@return mc.kernel.Prototype? nil for another version of the bytecode
function decode.prototype(fn)
  if decoded[fn] then return decoded[fn] end
  local reader = setmetatable({ text = string.dump(fn), at = 1 }, Reader)
  if reader:bytes(#SIGNATURE) ~= SIGNATURE then return nil end
  local flags, prototypes = reader:varint(), {}
  if bit.band(flags, STRIPPED) == 0 then reader:bytes(reader:varint()) end
  for size in Reader.varint, reader do
    if size == 0 then break end
    local after = reader.at + size
    local prototype = reader:prototype(prototypes, flags, debug.getinfo(fn, "S").short_src)
    prototypes[#prototypes + 1], reader.at = prototype, after
  end
  decoded[fn] = prototypes[1]
  return prototypes[1]
end

---@param prototype mc.kernel.Prototype
---@param slot integer
---@param pc integer
---@return string?
function decode.local_name(prototype, slot, pc)
  for _, variable in ipairs(prototype.locals) do
    if variable.first <= pc and pc <= variable.last then
      if slot == 0 then return variable.name end
      slot = slot - 1
    end
  end
end

return decode
