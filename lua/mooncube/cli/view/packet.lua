---Numbers for the page: the length of a JSON header in four bytes, that header, and then arrays, each after the other.
---page/packet.js reads it.
local mc = require "mooncube"

local ffi = require "ffi"
local json = require "mooncube.cli.json"

---@class mc.cli.Packet
---@field header string
---@field arrays mc.Array[]
---@field size integer bytes
local Packet = {}
Packet.__index = Packet

local WORD = 4
local ITEM_SIZES = { float32 = WORD, int32 = WORD, uint8 = 1 }

---@param header table
---@param arrays mc.Array[] on the CPU; those of bytes come last, so that the others are aligned
---@return mc.cli.Packet
function Packet.new(header, arrays)
  local text = json.encode(header)
  local self = { header = text .. (" "):rep(-#text % WORD), arrays = arrays }
  self.size = WORD + #self.header
  for _, array in ipairs(arrays) do self.size = self.size + array.size * ITEM_SIZES[array.dtype] end
  return setmetatable(self, Packet)
end

---@param bytes ffi.cdata* a `uint8_t *` to `size` of them
function Packet:write(bytes)
  ffi.cast("uint32_t *", bytes)[0] = #self.header
  ffi.copy(bytes + WORD, self.header, #self.header)
  local offset = WORD + #self.header
  for _, array in ipairs(self.arrays) do
    local place = mc.wrap(ffi.cast("void *", bytes + offset), array.shape, { dtype = array.dtype })
    place:assign(array)
    place:free()
    offset = offset + array.size * ITEM_SIZES[array.dtype]
  end
end

return Packet
