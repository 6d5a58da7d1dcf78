-- Usage: tools/lua spec/fuzz/seeds.lua FOLDER, with the fuzz program's list of targets on standard input
-- Writes small valid files into FOLDER's subfolder for each fuzz target. The subfolders must exist.
package.path = "./?.lua;" .. package.path
local files = require "spec.support.files"
local mc = require "mooncube"
local mgh = require "spec.support.mgh"
local nifti = require "spec.support.formats.nifti"
local pictures = require "spec.support.pictures"
local tiff = require "spec.support.formats.tiff"
local zarr = require "spec.support.formats.zarr"

local count = 0
local function next_path(target, extension)
  count = count + 1
  return ("%s/%s/seed%d%s"):format(arg[1], target, count, extension or "")
end
local function seed(target, bytes) files.write(next_path(target), bytes) end

local DATA, BYTES = "\n--data--\n", ("0123456789ab"):rep(4)

local TARGETS = io.read("*a")
for _, dtype in ipairs({ "bool", "uint8", "int16", "float16", "float32", "int64" }) do
  local data = mc.arange(1, 24):reshape({ 2, 3, 4 }):astype(dtype)
  local scan = mc.volume(data, { spacing = { 1, 2, 3 }, origin = -4, frame = "LPS", unit = "mm" })
  for target, extensions in TARGETS:gmatch("(%S+)([^\n]*)") do
    for extension in extensions:gmatch("%S+") do scan:save(next_path(target, extension)) end
  end
  mc.save({ data = data, row = data[1][1] }, next_path("npz", ".npz"), { compress = #dtype % 2 == 0 })
  mc.save(data, next_path("npy", ".npy"))
  mc.save(data:permute({ 3, 2, 1 }), next_path("npy", ".npy"))
end

for version = 1, 2 do
  local header = { version = version, shape = { 2, 3, 2, 2 }, form_codes = { 1, 0 }, scaling = { 2, 1 } }
  seed("nifti", nifti.header(header) .. BYTES)
  header.pair, header.big_endian = true, true
  seed("nifti", nifti.header(header) .. DATA .. BYTES)
end
seed("nifti", nifti.header({ shape = { 2, 3, 4 }, pair = true, magic = "", scaling = { 2, 1 } }) .. DATA .. BYTES)

seed("mgh", mgh({ shape = { 2, 3, 2, 2 }, place = { 1, 2, 3, -1, 0, 0, 0, 0, 1, 0, 1, 0, 4, 5, 6 } }) .. BYTES)
seed("mgh", nifti.gzip(mgh({ shape = { 2, 3, 2, 1 }, type = 3 }) .. BYTES .. "history"))

local ROWS, PALETTE = { { 0, 0, 0, 1, 1, 1 }, { 1, 1, 1, 0, 0, 0 } }, { { 0, 0, 0 }, { 1, 2, 3 } }
for _, form in ipairs({ {}, { channels = 3 }, { palette = PALETTE, bits = 4, interlaced = true, top_down = true } }) do
  for _, encode in pairs(pictures) do seed("pictures", encode(ROWS, form)) end
end
seed("pictures", pictures.png(ROWS, { channels = 2, bits = 16 }))

local HYPERSTACK = "ImageJ=1.54f\nimages=12\nchannels=2\nslices=3\nframes=2\nunit=\\u00B5m\nspacing=1.5\n"
seed("imagej", HYPERSTACK)
seed("imagej", "ImageJ=\r\nimages=4\r\nunit=micron\r\nyunit=mm\r\nzunit=nm\r\nxorigin=1e1\r\nyorigin=2\r\nzorigin=-3")
seed("imagej", "ImageJ=1\nimages=4\nchannels=2\norder=zct\ninverty=true\ncf=7\nc0=1\nc1=2\nc2=3\nc3=4\nzeroclip=true")
local PIXELS = '<Image><Pixels DimensionOrder="XYCZT" SizeX="2" SizeY="2" SizeZ="3" SizeC="2" PhysicalSizeX="0.5"'
  .. ' PhysicalSizeZ="2" PhysicalSizeZUnit="nm"><Channel SamplesPerPixel="1"/>%s</Pixels></Image>'
seed("ome", "<OME>" .. PIXELS:format(""):rep(2) .. "</OME>")
seed("ome", '<OME UUID="a"><BinaryOnly MetadataFile="input.tif"/></OME>')
seed("ome", '<OME UUID="a">' .. PIXELS:format('<TiffData/><Plane TheZ="0" PositionZ="1" PositionZUnit="mm"/>')
  .. PIXELS:format('<TiffData IFD="6" PlaneCount="5"><UUID FileName="x">a</UUID></TiffData><TiffData IFD="11"'
    .. ' FirstZ="2" FirstC="1"><UUID FileName="./input.tif">b</UUID></TiffData>') .. "</OME>")
for _, text in ipairs({ '{"shape": [3, 2, 2, 2], "axes": "XCZY", "a": NaN}', '{"shape": [3, 4, 2, 2], "axes": "ZYXC"}',
  '{"shape": [3, 1, 2, 2], "truncated": true}', "shape=(6, 2, 2, 2)" }) do
  seed("shaped", text)
end
local TAKEN = tiff.counting(4, { width = 2, height = 2, ctype = "uint8_t",
  tags = { [51123] = '{"PixelSizeUm": 2}\0' } })
for n, page in ipairs(TAKEN) do page.plane = { n % 2, n > 2 and 1 or 0, 0, 0 } end
seed("tiff", tiff.micro_manager(TAKEN, '{"Slices": 2, "Channels": "2", "z-step_um": -1.5}'))
for _, options in ipairs({ {}, { big = true, big_endian = true } }) do
  for _, page in ipairs({
    { ctype = "uint8_t", description = "ImageJ=1\nimages=2\nunit=mm", resolution = { 3, 2 } },
    { ctype = "int16_t", rows = 2, packbits = true },
    { ctype = "uint8_t", tile = 16 },
    { ctype = "uint8_t", tags = { [258] = { 1 } } },
    { ctype = "float", rows = 1 },
    { ctype = "int16_t", packbits = true, tags = { [256] = { 2 }, [274] = { 6 }, [277] = { 2 } } },
    { ctype = "uint8_t", rows = 1, tags = { [257] = { 1 }, [277] = { 3 }, [284] = { 2 } } },
  }) do
    page.width, page.height = 4, 3
    seed("tiff", tiff.encode(tiff.counting(2, page), options))
  end
end

local GZIPPED, NUMBERS = nifti.gzip(BYTES), ("1 -2 3 4\n"):rep(6)
local NRRD = "NRRD0005\ntype: short\ndimension: 4\nsizes: 2 2 3 2\nendian: big\n"
seed("nrrd", NRRD .. "encoding: ascii\nspacings: 1 2 3 nan\naxis mins: 0 1 2 nan\nunits: \"mm\" \"mm\" \"mm\" \"\"\n\n"
  .. NUMBERS)
seed("nrrd", NRRD .. "encoding: hex\nkinds: list domain domain domain\nspace: RAS\nkey:=value\n"
  .. "space directions: none (1,0,0) (0,1,0) (0,0,1)\n\n" .. BYTES:rep(2))
seed("nrrd", NRRD .. "encoding: gzip\nline skip: 1\nbyte skip: 0\n\nskipped\n" .. GZIPPED)
for _, source in ipairs({ "data.raw\nbyte skip: -1", "data.%d 1 2 1 3", "LIST\ndata.1\ndata.2" }) do
  seed("nrrd", NRRD .. "encoding: raw\ndata file: " .. source .. DATA .. BYTES)
end

local META = "ObjectType = Image\nNDims = 3\nDimSize = 3 4 2\nElementType = MET_SHORT\nElementSpacing = 1 2 3\n"
local ZLIB = "\120\1\1\48\0\207\255" .. ("\0"):rep(48) .. "\0\48\0\1"
seed("metaimage", META .. "TransformMatrix = 0 1 0 1 0 0 0 0 1\nOffset = 1 2 3\nElementDataFile = LOCAL\n" .. BYTES)
seed("metaimage", META .. "CompressedData = True\nCompressedDataSize = 59\nElementDataFile = LOCAL\n" .. ZLIB)
seed("metaimage", META .. "BinaryData = False\nElementNumberOfChannels = 1\nElementDataFile = LOCAL\n" .. NUMBERS)
for _, source in ipairs({ "data.raw", "data.%d 1 2 1", "LIST 2D\ndata.1\ndata.2" }) do
  local fields = "HeaderSize = -1\nElementByteOrderMSB = True\nElementDataFile = " .. source
  seed("metaimage", META .. fields .. DATA .. BYTES)
end

local VTK = "# vtk DataFile Version 3.0\nseed\n%s\nDATASET STRUCTURED_POINTS\nDIMENSIONS %s\nSPACING 1 2 3\n"
  .. "ORIGIN 0 1 2\n%s\n"
local SCALARS = "SCALARS s short 1\nLOOKUP_TABLE default"
seed("vtk", VTK:format("BINARY", "2 3 4", "POINT_DATA 24\n" .. SCALARS) .. BYTES)
seed("vtk", VTK:format("ASCII", "2 3 4", "POINT_DATA 24\n" .. SCALARS) .. NUMBERS)
seed("vtk", VTK:format("ASCII", "3 4 5", "CELL_DATA 24\nFIELD f 1\na 1 24 float") .. NUMBERS)
seed("vtk", VTK:format("BINARY", "2 3 4", "POINT_DATA 24\nCOLOR_SCALARS c 1") .. BYTES)

local OME = '{"multiscales": [{"axes": ["z", {"name": "y", "type": "space", "unit": "meter"}, "x"], "datasets": [{'
  .. '"path": "0", "coordinateTransformations": [{"type": "scale", "scale": [1, 2, 3]}]}]}], "a": NaN, "image-label":'
  .. ' {"colors": [{"label-value": 1, "rgba": [1, 2, 3, 4]}], "properties": [{"label-value": 1, "name": "a"}]}}'
for n, codec in ipairs({ "zlib", "blosc", "zstd", "crc32c" }) do
  for version = 2, 3 do
    local folder = zarr.write(files.temp_dir(), {
      version = version, shape = { 3, 4, 5 }, chunk = { 2, 2, 3 }, codecs = { codec }, separator = ".",
      shard = version == 3 and n % 2 == 0 and { 2, 4, 6 } or nil,
      attributes = { voxel_size = { 1, 2, 3 }, units = { "m" } },
    }, function(at) return at[3] end)
    local group = n == 1 and "{}" or OME
    if version == 3 then group = '{"zarr_format": 3, "node_type": "group", "attributes": ' .. group .. "}" end
    seed("zarr" .. version, group .. DATA .. files.read(folder .. (version == 2 and "/.zarray" or "/zarr.json")) .. DATA
      .. files.read(folder .. (version == 2 and "/0.0.0" or "/c.0.0.0")))
  end
end

local corners, triangles = require("spec.support.meshes").tetrahedron()
local model = mc.mesh(corners, triangles, { normals = corners, frame = "RAS", name = "a b", color = { 1, 2, 3 } })
for _, format in ipairs({ "stl", "ply", "obj", "off" }) do
  seed(format, model:encode(format))
  seed(format, model:encode(format, { ascii = true }))
end
for _, format in ipairs({ "glb", "3mf" }) do seed(format, model:encode(format)) end
local DART = "0 0 0\n4 0 0\n1 1 0\n0 4 0\n-1 1e0 0\n"
local PLY = "ply\nformat ascii 1.0\nelement vertex 5\nproperty float x\nproperty short y\nproperty double z\n"
  .. "element %s 1\nproperty list uchar int vertex_indices\nproperty uchar red\nproperty uchar green\n"
  .. "property uchar blue\nelement edge 1\nproperty list int int ends\nend_header\n" .. DART .. "%s 1 2 3\n2 0 1\n"
seed("ply", PLY:format("face", "5 1 2 3 4 0"))
seed("ply", PLY:format("tristrips", "8 0 1 2 3 -1 2 3 4"))
seed("off", "OFF 5 2 0\n" .. DART .. "5 1 2 3 4 0 0.5 0.5 1\n3 0 1 2\n")
seed("off", "STCN4OFF\n3 1 0\n" .. ("1 2 3 4 0 0 1 9 8 7 255 0 1\n"):rep(3) .. "3 0 1 2\n")
for _, divider in ipairs({ "g", "o" }) do
  seed("obj", "mtllib input.mtl\n" .. DART:gsub("[^\n]+", "v %0 1 0 0.5") .. "vn 0 0 1\nvn 0 1 0\n"
    .. ("@ a\nusemtl m\nf 2//1 3//2 4//1 \\\n5//1 1//1\n@ b\nf -1/1 -2/1 -3/1\n@ a\nf 1 2 3\n"):gsub("@", divider)
    .. "\fnewmtl m\nKd 1 0 0\nd 0.5\n")
end

for padding = 1, 4 do
  local ends = ("\n"):rep(padding)
  seed("csv", 'a,b,c,\n1.5,"x,""y""\n",true\n"1,234.5e-3",\'=z,FALSE\n# note\nNA,,true' .. ends)
  seed("csv", "sep=;\r\nTitle;;\r\n;;\r\n;b;c\r\n1 234,5;-inf;18446744073709551615\r\n1.234;;7" .. ends)
  seed("csv", "\255\254" .. ("a\tb\n1\t2" .. ends):gsub(".", "%0\0"))
end

local gltf = require("spec.support.formats.gltf").new()
local primitive, shifts = gltf:primitive(corners, triangles, "uint8_t", 16), gltf:accessor("int8_t", corners)
local fours = gltf:accessor("uint8_t", { { 0, 1, 0, 0 }, { 1, 0, 0, 0 }, { 0, 0, 0, 1 }, { 1, 1, 0, 0 } })
primitive.attributes = { POSITION = 0, NORMAL = shifts, COLOR_0 = fours, JOINTS_0 = fours, WEIGHTS_0 = fours }
primitive.targets, primitive.mode = { { POSITION = shifts } }, 5
primitive.material = gltf:add("materials", { pbrMetallicRoughness = { baseColorFactor = { 1, 0, 0, 1 } } })
gltf.root.accessors[1].sparse = {
  count = 1, indices = { bufferView = 1, componentType = 5121 }, values = { bufferView = 0 },
}
local node = gltf:show_primitives(primitive)
node.weights, node.skin = { 1 }, gltf:add("skins", { joints = { 0, 1 } })
gltf:show({ scale = { 1, -1, 2 }, children = { gltf:add("nodes", { mesh = 0, name = "a", extensions = {
  EXT_mesh_gpu_instancing = { attributes = { TRANSLATION = shifts, ROTATION = fours } },
} }) } })
seed("glb", gltf:glb())
seed("gltf", (gltf:text():gsub("%s", "")))

local three_mf = require "spec.support.formats.three_mf"
local xml = three_mf.model('<basematerials id="3"><base displaycolor="#010203"/></basematerials>'
  .. '<m:colorgroup id="4"><m:color color="#0A000080"/><m:color color="#000B00"/></m:colorgroup>'
  .. three_mf.object('id="2" name="a" pid="3" pindex="0"', corners, triangles, { "", 'pid="4" p1="0" p2="1" p3="0"' })
  .. three_mf.assembly('id="1"', 'objectid="2" transform="1 0 0 0 -1 0 0 0 1 0 0 5"', 'objectid="2" p:path="/b"'),
  nil, 'unit="inch" requiredextensions="p m"')
seed("3mf-model", xml)
seed("3mf", three_mf.package(xml, { "b", three_mf.model(three_mf.object('id="2"', corners, triangles)) }))
files.clean_up()
