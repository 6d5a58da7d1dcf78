-- Builds glTF and GLB files, with numbers from 0 as in the format.
local ffi = require "ffi"
local json = require "dkjson"

local Gltf = {}
Gltf.__index = Gltf

local COMPONENTS = { int8_t = 5120, uint8_t = 5121, int16_t = 5122, uint16_t = 5123, uint32_t = 5125, float = 5126 }
local TYPES = { "SCALAR", "VEC2", "VEC3", "VEC4", [16] = "MAT4" }

local function pack(c_type, numbers)
  return ffi.string(ffi.new(c_type .. "[?]", #numbers, numbers), #numbers * ffi.sizeof(c_type))
end

local function padded(bytes, filler) return bytes .. filler:rep(-#bytes % 4) end

local function base64(bytes)
  local digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
  return (bytes:gsub("..?.?", function(group)
    local a, b, c = group:byte(1, 3)
    local bits, text = a * 65536 + (b or 0) * 256 + (c or 0), ""
    for n = 0, #group do
      local digit = math.floor(bits / 64 ^ (3 - n)) % 64 + 1
      text = text .. digits:sub(digit, digit)
    end
    return text .. ("="):rep(3 - #group)
  end))
end

function Gltf.new() return setmetatable({ root = { asset = { version = "2.0" } }, bytes = "" }, Gltf) end

-- Appends to one of the file's lists, and gives the item's number.
function Gltf:add(list, item)
  self.root[list] = self.root[list] or {}
  table.insert(self.root[list], setmetatable(item, { __jsontype = "object" }))
  return #self.root[list] - 1
end

-- Rows are lists or numbers. With a stride, other bytes lie between them.
function Gltf:view(c_type, rows, stride)
  local packed = {}
  for n, row in ipairs(rows) do
    local bytes = pack(c_type, type(row) == "table" and row or { row })
    packed[n] = bytes .. ("\255"):rep((stride or #bytes) - #bytes)
  end
  local bytes, offset = table.concat(packed), #self.bytes
  self.bytes = padded(self.bytes .. bytes, "\0")
  return self:add("bufferViews", { buffer = 0, byteOffset = offset, byteLength = #bytes, byteStride = stride })
end

function Gltf:accessor(c_type, rows, options)
  options = options or {}
  return self:add("accessors", {
    bufferView = self:view(c_type, rows, options.stride), componentType = COMPONENTS[c_type], count = #rows,
    type = TYPES[type(rows[1]) == "table" and #rows[1] or 1], normalized = options.normalized,
  })
end

-- Of vertices and of faces that number them from 1.
function Gltf:primitive(vertices, faces, index_type, stride)
  local indices = {}
  for _, face in ipairs(faces) do
    for _, vertex in ipairs(face) do indices[#indices + 1] = vertex - 1 end
  end
  return {
    attributes = { POSITION = self:accessor("float", vertices, { stride = stride }) },
    indices = self:accessor(index_type or "uint16_t", indices),
  }
end

-- Adds a node to the scene, and gives the node.
function Gltf:show(node)
  if not self.root.scenes then self:add("scenes", { nodes = {} }) end
  table.insert(self.root.scenes[1].nodes, self:add("nodes", node))
  return node
end

-- Shows a new mesh, and gives its node.
function Gltf:show_primitives(...) return self:show({ mesh = self:add("meshes", { primitives = { ... } }) }) end

-- As JSON, whose buffer is at `uri` or else in a data URI.
function Gltf:text(uri)
  self.root.buffers = { { byteLength = #self.bytes, uri = uri or "data:application/octet-stream;base64,"
    .. base64(self.bytes) } }
  return json.encode(self.root, { indent = true })
end

function Gltf:glb()
  self.root.buffers = { { byteLength = #self.bytes } }
  local text = padded(json.encode(self.root), " ")
  return "glTF" .. pack("uint32_t", { 2, 28 + #text + #self.bytes, #text }) .. "JSON" .. text
    .. pack("uint32_t", { #self.bytes }) .. "BIN\0" .. self.bytes
end

return Gltf
