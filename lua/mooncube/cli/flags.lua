---The flags that say what to read, which `mesh` and `info` share.
local check = require "mooncube.check"
local files = require "mooncube.files"
local report = require "mooncube.cli.report"
local values = require "mooncube.cli.values"

local flags = {}

local DTYPES = {}
for _, name in pairs(check.dtype_names) do DTYPES[name] = true end

---@type mc.cli.Flag[]
local READING = {
  { name = "--series", value = "SERIES", help = "which series of a DICOM folder" },
  {
    name = "--index", value = "N", read = values.ordinal, expects = "a whole number from 1",
    help = "which volume of a 4-d file (default: 1)",
  },
  {
    name = "--shape", value = "X,Y,Z", read = values.shape, more = values.rest_of_triple,
    expects = "two or more whole numbers from 1, such as 512,512,300",
    help = "read raw samples, x the fastest; needs --dtype",
  },
  {
    name = "--dtype", value = "TYPE", read = values.choice(DTYPES), expects = "a type such as uint8, int16 or float32",
    help = "the type of raw samples, such as uint16",
  },
  {
    name = "--endian", value = "little|big", read = values.choice(files.byte_orders), expects = "little or big",
    help = "the byte order of raw samples (default: little)",
  },
  {
    name = "--offset", value = "BYTES", read = values.count, expects = "a whole number from 0",
    help = "the bytes before raw samples",
  },
  { name = "--unit", value = "UNIT", help = "the unit of length, such as mm (default: the input's)" },
}

---@param own mc.cli.Flag[]
---@return mc.cli.Flag[] all a command's own flags, then those for reading
function flags.with_reading(own)
  for _, flag in ipairs(READING) do own[#own + 1] = flag end
  return own
end

---@param options table<string, any>
function flags.check(options)
  if (options.shape or options.dtype or options.endian or options.offset) and not (options.shape and options.dtype) then
    report.wrong_usage("raw samples need both --shape and --dtype")
  end
end

---@param options table<string, any>
---@return mc.InfoOptions
function flags.for_info(options)
  return {
    series = options.series, shape = options.shape, dtype = options.dtype, endian = options.endian,
    offset = options.offset,
  }
end

---@param options table<string, any>
---@return mc.LoadVolumeOptions for the CPU
function flags.for_load(options)
  local wanted = flags.for_info(options) --[[@as mc.LoadVolumeOptions]]
  wanted.index, wanted.crop, wanted.spacing, wanted.unit = options.index, options.crop, options.spacing, options.unit
  wanted.device = "cpu"
  return wanted
end

return flags
