-- Builds 3MF files, as zip archives whose members are stored.
local bit = require "bit"

local three_mf = {}

local SCHEMAS = "http://schemas.microsoft.com/3dmanufacturing/"

local CRC_STEPS = {}
for byte = 0, 255 do
  local crc = byte
  for _ = 1, 8 do crc = bit.bxor(bit.rshift(crc, 1), crc % 2 == 1 and 0xedb88320 or 0) end
  CRC_STEPS[byte] = crc
end

local function crc32(bytes)
  local crc = -1
  for n = 1, #bytes do crc = bit.bxor(bit.rshift(crc, 8), CRC_STEPS[bit.band(bit.bxor(crc, bytes:byte(n)), 255)]) end
  return bit.bnot(crc) % 2 ^ 32
end

local function little(size, number)
  local bytes = {}
  for n = 1, size do bytes[n] = math.floor(number / 256 ^ (n - 1)) % 256 end
  return string.char(unpack(bytes))
end

-- Each member is {name, bytes}. One with a `claimed_size` says that it is deflated, and unpacks to that.
function three_mf.zip(members)
  local body, directory = "", ""
  for _, member in ipairs(members) do
    local name, bytes = member[1], member[2]
    local about = little(2, 20) .. little(2, 0) .. little(2, member.claimed_size and 8 or 0) .. little(4, 0x210000)
      .. little(4, crc32(bytes)) .. little(4, #bytes) .. little(4, member.claimed_size or #bytes) .. little(4, #name)
    directory = directory .. "PK\1\2" .. little(2, 20) .. about .. ("\0"):rep(10) .. little(4, #body) .. name
    body = body .. "PK\3\4" .. about .. name .. bytes
  end
  return body .. directory .. "PK\5\6" .. little(4, 0) .. little(2, #members):rep(2) .. little(4, #directory)
    .. little(4, #body) .. little(2, 0)
end

function three_mf.relations(target)
  return { "_rels/.rels", ('<Relationships><Relationship Id="a" Target="%s" Type="%s2013/01/3dmodel"/></Relationships>')
    :format(target, SCHEMAS) }
end

-- The prefixes m, p and b are the materials, production and beam lattice extensions.
function three_mf.model(resources, build, attributes)
  local spaces = ('xmlns="@core/2015/02" xmlns:m="@material/2015/02" xmlns:p="@production/2015/06" '
    .. 'xmlns:b="@beamlattice/2017/02"'):gsub("@", SCHEMAS)
  return '<?xml version="1.0" encoding="UTF-8"?>\n'
    .. ('<model %s %s>\n<resources>\n%s</resources>\n<build>%s</build>\n</model>\n')
    :format(spaces, attributes or "", resources, build or '<item objectid="1"/>')
end

-- Faces number the vertices from 1. `marks` has more attributes for each triangle.
function three_mf.object(attributes, vertices, faces, marks)
  local lines = { ("<object %s><mesh><vertices>"):format(attributes) }
  for _, vertex in ipairs(vertices) do
    lines[#lines + 1] = ('<vertex x="%.9g" y="%.9g" z="%.9g"/>'):format(unpack(vertex))
  end
  lines[#lines + 1] = "</vertices><triangles>"
  for n, face in ipairs(faces) do
    lines[#lines + 1] = ('<triangle v1="%d" v2="%d" v3="%d" %s/>')
      :format(face[1] - 1, face[2] - 1, face[3] - 1, marks and marks[n] or "")
  end
  return table.concat(lines, "\n") .. "\n</triangles></mesh></object>\n"
end

-- The other arguments are the attributes of each component.
function three_mf.assembly(attributes, ...)
  return ("<object %s><components><component %s/></components></object>\n")
    :format(attributes, table.concat({ ... }, "/><component "))
end

-- The other arguments are more members.
function three_mf.package(model, ...)
  return three_mf.zip({ three_mf.relations("/3D/3dmodel.model"), { "3D/3dmodel.model", model }, ... })
end

return three_mf
