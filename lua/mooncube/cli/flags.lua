---The flags of `mesh`, `info` and `check`. A flag's row also says where its value goes, and what it rules out.
local arguments = require "mooncube.cli.arguments"
local check = require "mooncube.core.check"
local files = require "mooncube.io.files"
local mesh = require "mooncube.mesh.mesh"
local report = require "mooncube.cli.report"
local stream = require "mooncube.io.stream"
local surface = require "mooncube.surface.marching_cubes"
local values = require "mooncube.cli.values"
local volume = require "mooncube.volume.volume"

---@alias mc.cli.Call "info"|"load_volume"|"marching_cubes"|"save"|"mesh_to_file"

---@class mc.cli.Flag
---@field option_of? mc.cli.Call the call that takes the value as an option
---@field option? string that option's name, unless it is the flag's, as it always is for `mesh_to_file`
---@field needs_in_memory? "volume"|"mesh" what keeps it from streaming
---@field needs_amounts? boolean it makes no sense of labels
---@field suits_meshes? boolean it goes with a mesh as input, as those that need the mesh or are for `save` do
---@field leaves_bytes? boolean no file's contents depend on it
---@field names_input? boolean its value is the path of a file to read, and may hold {name}
---@field simplifies? boolean it rules out the others that do

local flags = {}

local DTYPES = {}
for _, name in pairs(check.dtype_names) do DTYPES[name] = true end

local OUTSIDE_FOLDER = {
  name = "--outside-folder", option_of = "info", suits_meshes = true,
  help = "let a header name data files outside its folder",
}
local DEVICE = {
  name = "--device", value = "D", read = values.device, expects = "cpu, cuda or cuda:N", option_of = "mesh_to_file",
  leaves_bytes = true, suits_meshes = true, help = "cpu, cuda or cuda:N (default: MOONCUBE_DEVICE, or cpu)",
}
local JSON_LINES =
  { name = "--json", leaves_bytes = true, suits_meshes = true, help = "print one line of JSON for each input" }

---@type mc.cli.Flag[]
local READING = {
  { name = "--series", value = "SERIES", option_of = "info", help = "which series of a DICOM folder or zip" },
  { name = "--dataset", value = "NAME", option_of = "info", help = "which array or image within HDF5 or Zarr" },
  {
    name = "--resolution", value = "N", read = values.ordinal, expects = "a whole number from 1", option_of = "info",
    help = "which level of a pyramid (default: 1, the finest)",
  },
  {
    name = "--index", value = "N", read = values.ordinal, expects = "a whole number from 1", option_of = "info",
    help = "which time, channel or layer (default: the first)",
  },
  {
    name = "--shape", value = "X,Y,Z", read = values.shape, more = values.rest_of_triple, option_of = "info",
    expects = "two or more whole numbers from 1, such as 512,512,300",
    help = "read raw samples, x the fastest; needs --dtype",
  },
  {
    name = "--dtype", value = "TYPE", read = values.choice(DTYPES), expects = "a type such as uint8, int16 or float32",
    option_of = "info", help = "the type of raw samples, such as uint16",
  },
  {
    name = "--endian", value = "little|big", read = values.choice(files.byte_orders), expects = "little or big",
    option_of = "info", help = "the byte order of raw samples (default: little)",
  },
  {
    name = "--offset", value = "BYTES", read = values.count, expects = "a whole number from 0", option_of = "info",
    help = "the bytes before raw samples",
  },
  {
    name = "--spacing", value = "X,Y,Z", read = values.spacing, more = values.rest_of_triple, option_of = "info",
    expects = "one or three positive numbers, such as 0.5 or 0.5,0.5,2",
    help = "the distance between samples (default: the input's)",
  },
  OUTSIDE_FOLDER,
  {
    name = "--unit", value = "UNIT", option_of = "load_volume",
    help = "the input's unit of length, such as mm (default: what it names)",
    suits_meshes = true,
  },
}

---@param own mc.cli.Flag[]
---@return mc.cli.Flag[] all a command's own flags, then those for reading
local function with_reading(own)
  for _, flag in ipairs(READING) do own[#own + 1] = flag end
  return own
end

---@param name string
---@param value? string a length or a volume, in the input's unit
---@param help string
---@return mc.cli.Flag
local function shaping_flag(name, value, help)
  return {
    name = name, value = value, read = value and values.length, expects = "a number from 0 up, such as 2.5",
    needs_in_memory = "volume", needs_amounts = true, help = help,
  }
end

flags.OF_INFO = with_reading({ { name = "--json", help = "print one line of JSON" } })

flags.OF_CHECK = { JSON_LINES, DEVICE, OUTSIDE_FOLDER }

flags.OF_MESH = with_reading({
  {
    name = "--output", short = "-o", value = "OUTPUT", required = true, leaves_bytes = true,
    help = "a .ply, .stl, .obj, .off, .glb or .3mf file; may hold {name} and {label}",
    suits_meshes = true,
  },
  {
    name = "--level", value = "X|RULE", read = values.level, needs_amounts = true,
    expects = "a number such as 100 or -0.5, a range LOW:HIGH, or auto, skin, bone, 3sigma or volume:V",
    help = "a value, LOW:HIGH, auto (default), skin, bone, 3sigma or volume:V",
  },
  {
    name = "--inside", value = "above|below", read = values.choice(volume.sides), expects = "above or below",
    option_of = "marching_cubes", needs_amounts = true, help = "which samples are inside (default: above, or equal)",
  },
  {
    name = "--method", value = "M", read = values.choice(surface.methods), expects = "classic, trilinear or dual",
    option_of = "marching_cubes", needs_amounts = true, help = "classic (default), trilinear or dual (sharper edges)",
  },
  { name = "--labels", needs_in_memory = "volume", help = "a closed mesh for each label: in one scene, or by {label}" },
  { name = "--force-labels", leaves_bytes = true, help = "--labels, even if the input looks like a greyscale scan" },
  {
    name = "--objects", needs_in_memory = "volume", needs_amounts = true,
    help = "a closed mesh for each connected piece, as for --labels",
  },
  {
    name = "--table", value = "CSV", needs_in_memory = "volume", leaves_bytes = true,
    help = "also write each label's or object's volume, area, centre and bounds",
  },
  {
    name = "--names", value = "FILE", names_input = true, suits_meshes = true,
    help = "names and colours: a FreeSurfer, ITK-SNAP, Slicer or MRIcron list",
  },
  {
    name = "--omit", value = "LIST", read = values.number_ranges, needs_in_memory = "mesh",
    expects = "whole numbers or ranges FIRST:LAST, such as 3,10:14", help = "leave out these labels, or a mesh's parts",
  },
  { name = "--closed", option_of = "marching_cubes", help = "close the surface at the border and around NaN" },
  {
    name = "--crop", value = "X,Y,Z", read = values.crop, more = values.rest_of_triple, option_of = "load_volume",
    expects = "three ranges FIRST:LAST or FIRST:LAST:STEP that count from 1, such as 10:200,:,1:-1:2",
    help = "the samples to keep, each axis as FIRST:LAST[:STEP]",
  },
  {
    name = "--median", value = "N", read = values.count, expects = "a whole number from 0, such as 1",
    needs_in_memory = "volume", needs_amounts = true, help = "first take the median of the samples up to N steps away",
  },
  {
    name = "--smooth", value = "SIGMA", read = values.length, expects = "a number from 0 up, such as 0.8",
    option_of = "mesh_to_file", needs_amounts = true, help = "blur the volume first; SIGMA is in its unit of length",
  },
  shaping_flag("--open", "R", "remove what a ball of this radius does not fit in"),
  shaping_flag("--close", "R", "fill the gaps that a ball of this radius does not fit in"),
  shaping_flag("--fill-holes", nil, "fill the cavities"),
  shaping_flag("--min-size", "VOLUME", "remove the pieces of less than this volume"),
  shaping_flag("--hollow", "WALL", "leave only a wall of this thickness"),
  { name = "--largest", needs_in_memory = "mesh", help = "keep only the largest part, with its cavities" },
  {
    name = "--relax", value = "N", read = values.count, expects = "a whole number from 0, such as 10",
    needs_in_memory = "mesh", help = "smooth the mesh N times, keeping its volume",
  },
  {
    name = "--simplify", value = "FRACTION", read = values.fraction, needs_in_memory = "mesh", simplifies = true,
    expects = "a number above 0 and at most 1, such as 0.25", help = "keep this share of the triangles",
  },
  {
    name = "--triangles", value = "N", read = values.ordinal, needs_in_memory = "mesh", simplifies = true,
    expects = "a whole number from 1, such as 100000", help = "simplify to this many triangles",
  },
  {
    name = "--error", value = "D", read = values.length, needs_in_memory = "mesh", simplifies = true,
    expects = "a number from 0 up, such as 0.1", help = "simplify, but stray by at most this length",
  },
  {
    name = "--color-by", value = "VOLUME", names_input = true, needs_in_memory = "mesh",
    help = "colour the vertices by this volume's values or labels",
  },
  { name = "--on-bed", needs_in_memory = "mesh", help = "move the model so that its least x, y and z are 0" },
  {
    name = "--frame", value = "RAS|LPS", read = values.choice(mesh.frames), expects = "RAS or LPS", option_of = "save",
    help = "the frame to save in (default: the input's)",
  },
  {
    name = "--output-unit", value = "UNIT", read = values.unit, expects = "a unit of length, such as mm, um, m or inch",
    option_of = "save", option = "unit", help = "the unit to convert to (default: the format's)",
  },
  { name = "--ascii", option_of = "save", help = "write PLY or STL as text" },
  {
    name = "--preview", value = "PNG", needs_in_memory = "mesh", leaves_bytes = true,
    help = "also draw the mesh; may hold {name} and {label}",
  },
  DEVICE,
  {
    name = "--max-memory", value = "SIZE", read = stream.bytes_of, expects = "a size such as 256M or 4G",
    option_of = "mesh_to_file", leaves_bytes = true, help = "mesh a few planes at a time, within this much memory",
  },
  {
    name = "--mpi", leaves_bytes = true, suits_meshes = true,
    help = "share one volume, or many inputs, among MPI's ranks",
  },
  JSON_LINES,
  {
    name = "--resume", leaves_bytes = true, suits_meshes = true,
    help = "skip the files that the same input and options have made",
  },
})

---@param options table<string, any>
---@return fun(): mc.cli.Flag?, any each flag that was given, and its value
function flags.given(options)
  local position = 0
  return function()
    while position < #flags.OF_MESH do
      position = position + 1
      local flag = flags.OF_MESH[position]
      local value = options[arguments.key_of(flag)]
      if value then return flag, value end
    end
    return nil, nil
  end
end

---`load_volume` takes the options of `info` too, and `mesh_to_file` those of every call.
---@param call mc.cli.Call
---@param options table<string, any>
---@return any options of that call
function flags.options_for(call, options)
  local chosen = { device = call == "load_volume" and "cpu" or nil }
  for flag, value in flags.given(options) do
    if call == "mesh_to_file" then
      if flag.option_of then chosen[arguments.key_of(flag)] = value end
    elseif flag.option_of == call or (flag.option_of == "info" and call == "load_volume") then
      chosen[flag.option or arguments.key_of(flag)] = value
    end
  end
  return chosen
end

---@param options table<string, any>
function flags.check(options)
  if (options.shape or options.dtype or options.endian or options.offset) and not (options.shape and options.dtype) then
    report.wrong_usage("raw samples need both --shape and --dtype")
  end
  if options.names and not (options.labels or options.color_by) then
    report.wrong_usage("--names needs --labels, or labels to --color-by")
  end
  if options.table and not (options.labels or options.objects) then
    report.wrong_usage("--table needs --labels or --objects")
  end
  if options.objects and (options.method or "classic") ~= "classic" then
    report.wrong_usage("--method %s does not go with --objects, whose pieces are the classic method's", options.method)
  end
  local simplifier
  for flag in flags.given(options) do
    if flag.simplifies and simplifier then report.wrong_usage("%s does not go with %s", simplifier, flag.name) end
    simplifier = flag.simplifies and flag.name or simplifier
    if flag.needs_amounts and options.labels then
      report.wrong_usage("%s does not go with --labels, as labels are not amounts", flag.name)
    end
  end
end

---Checks the options of `mesh`, and gives them the form that its steps read.
---@param options table<string, any>
function flags.settle(options)
  options.labels = options.labels or options.force_labels
  flags.check(options)
  if options.level == "auto" then options.level = nil end
  if type(options.level) == "nil" or type(options.level) == "string" then
    options.level_rule = values.level_rule(options.level or "auto")
  end
  for _, key in ipairs({ "median", "smooth", "open", "close", "min_size", "hollow", "relax" }) do
    if options[key] == 0 then options[key] = nil end
  end
  options.closed = options.closed or options.objects
  options.in_parts = options.labels or options.objects
end

return flags
