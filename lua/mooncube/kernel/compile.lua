---From a Lua function and one launch's arguments to a variant: code that suits every launch like that one.
local Frame = require "mooncube.kernel.frame"
local Program = require "mooncube.kernel.backend.program"
local bounds = require "mooncube.kernel.analysis.bounds"
local collectives = require "mooncube.kernel.collectives"
local columns = require "mooncube.kernel.columns"
local handle = require "mooncube.core.handle"
local inputs = require "mooncube.kernel.inputs"
local intrinsics = require "mooncube.kernel.intrinsics"
local ir = require "mooncube.kernel.ir"
local native = require "mooncube.core.native"
local races = require "mooncube.kernel.analysis.races"
local runtime = require "mooncube.core.runtime"
local tidy = require "mooncube.kernel.analysis.tidy"
local translate = require "mooncube.kernel.translate"
local whole_numbers = require "mooncube.kernel.analysis.whole_numbers"
local with_unit = require "mooncube.kernel.unit"

local C = native.C

local compile = {}

---@class mc.kernel.Variant
---@field inputs mc.kernel.Input[]
---@field count integer of arguments
---@field given mc.kernel.Array[] the user's arrays
---@field columns mc.kernel.Array[] those that are made from lists
---@field arrays mc.kernel.Array[] both
---@field bounds mc.kernel.Bound[]
---@field assumptions mc.kernel.Assumption[]
---@field region mc.kernel.Region
---@field settings mc.kernel.Settings
---@field program mc.kernel.Program|mc.kernel.Watch
---@field has_intrinsics? boolean
---@field adjoint? mc.kernel.Adjoint
local Variant = {}
Variant.__index = Variant

---@param name string
---@param arrays mc.kernel.Array[]
---@param found any[]
---@return integer
local function device_of(name, arrays, found)
  local first = arrays[1]
  return first and handle.describe(name, found[first.input]).device or runtime.device(name)
end

---Whether a write to one of the others may change it.
---@param array mc.kernel.Array
---@param arrays mc.kernel.Array[]
---@param written table<mc.kernel.Array, true>
---@param found any[]
---@return true?
local function is_aliased(array, arrays, written, found)
  for n = 1, #arrays do
    local other = arrays[n]
    if written[other] and other ~= array and C.mc_may_overlap(found[array.input], found[other.input]) then
      return true
    end
  end
  return nil
end

---An array that is passed twice is one array to the code, and its adjoint depends on that.
---@param arrays mc.kernel.Array[]
---@param found any[]
---@return boolean
local function are_distinct(arrays, found)
  for i = 2, #arrays do
    for j = 1, i - 1 do
      if rawequal(found[arrays[i].input], found[arrays[j].input]) then return false end
    end
  end
  return true
end

---@param kernel { operation: string, options: mc.kernel.Options }
---@param arguments mc.kernel.List the function is number 0
---@param shape any a C `mc_shape`; nil if only the source is wanted
---@param device integer? that of the arrays by default
---@return mc.kernel.Variant
---@return any[] found
function compile.variant(kernel, arguments, shape, device)
  local name, taken = kernel.operation, inputs.new(arguments)
  local unit = { options = kernel.options, decisions = {}, inputs = taken, axes = shape and shape.ndim }
  local variant = { inputs = taken.list, count = arguments.n, bounds = {} }
  local function attempt()
    taken:begin_attempt()
    unit.tids = {}
    local fn, list = taken:get("argument", nil, 0), Frame.pack()
    local expected = fn.prototype.parameters
    if arguments.n > expected and not debug.getinfo(arguments[0], "u").isvararg then
      ir.refuse("it takes %d arguments, got %d", expected, arguments.n)
    end
    for n = 1, arguments.n do list[n], list.n = taken:get("argument", nil, n), n end
    unit.is_gpu = (device or unit.device or device_of(name, taken.arrays, taken.found)) ~= C.MC_CPU
    translate.call(fn, list)
    unit.device = device or device_of(name, taken.arrays, taken.found)
    if unit.is_gpu ~= (unit.device ~= C.MC_CPU) then ir.restart() end
    if shape then variant.bounds = bounds.hoist(unit.region, shape, taken.found) end
    tidy.all(unit.region)
    intrinsics.refuse_writes(unit.region)
    if kernel.options.block then collectives.limit_memory(unit.region) end
    variant.assumptions = whole_numbers.represent(unit.region, shape, taken.found)
  end
  repeat until with_unit(name, unit, attempt)

  variant.region, variant.given, variant.columns = unit.region, taken.arrays, taken.columns
  variant.arrays = { unpack(taken.arrays) }
  for _, column in ipairs(taken.columns) do table.insert(variant.arrays, column) end
  if shape then columns.place(taken.columns, taken.found, unit.device) end
  local written, aliased = Program.accesses(unit.region), {}
  for _, array in ipairs(taken.arrays) do aliased[array] = is_aliased(array, taken.arrays, written, taken.found) end
  variant.settings = {
    name = name, options = kernel.options, device = unit.device, axes = unit.axes or math.max(#unit.tids, 1),
    aliased = aliased, unit_axes = {},
  }
  for _, array in ipairs(variant.arrays) do variant.settings.unit_axes[array] = array.unit_axis end
  variant.program = races.program(unit.region, variant.settings)
  variant.has_intrinsics = variant.program.source.has_intrinsics
  return setmetatable(variant, Variant), taken.found
end

---@param found any[]
---@return boolean
function Variant:has_like_overlaps(found)
  local given, aliased, has_any = self.given, self.settings.aliased or {}, false
  for n = 1, #given do
    if is_aliased(given[n], given, self.program.written, found) ~= aliased[given[n]] then return false end
    has_any = has_any or aliased[given[n]]
  end
  return not has_any or are_distinct(given, found)
end

---@param shape any
---@param arguments mc.kernel.List
---@return any[]? found the value of each input, if the code suits this launch
function Variant:match(shape, arguments)
  local settings = self.settings
  local found = arguments.n == self.count and shape.ndim == settings.axes and inputs.follow(self.inputs, arguments)
  local suits = found and bounds.are_alike(self.bounds, shape, found)
    and whole_numbers.hold(self.assumptions, shape, found)
    and device_of(settings.name, self.given, found) == settings.device
    and self:has_like_overlaps(found)
  if not (found and suits) then return nil end
  columns.place(self.columns, found, settings.device)
  return found
end

return compile
