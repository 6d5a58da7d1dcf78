---A launch that is made from a kernel's intermediate form, for its gradient.
local Program = require "mooncube.kernel.backend.program"
local handle = require "mooncube.core.handle"
local ir = require "mooncube.kernel.ir"
local tidy = require "mooncube.kernel.analysis.tidy"
local with_unit = require "mooncube.kernel.unit"

---@class mc.kernel.Sweep
---@field region mc.kernel.Region
---@field settings mc.kernel.Settings
---@field arrays mc.kernel.Array[]
---@field has_tape boolean
---@field programs table<string, mc.kernel.Program> by which arrays have a last stride of 1
local Sweep = {}
Sweep.__index = Sweep

---An array that a sweep has beside one of the kernel's, with its extents.
---@param array mc.kernel.Array
---@param purpose string
---@param dtype mc.Dtype
---@return mc.kernel.Array
function Sweep.beside(array, purpose, dtype)
  return { input = purpose .. " " .. array.input, dtype = dtype, extents = array.extents, describe = array.describe }
end

---An integer that the launch passes.
---@param input string
---@return mc.kernel.Statement
function Sweep.word(input) return ir.free_value("word", "int", { input = input }) end

---Sweeps must take the same branches as each other, so `fast` is off wherever one depends on another, or computes a
---value twice.
---@param variant mc.kernel.Variant
---@param may_be_fast boolean
---@param build fun() adds the statements
---@return mc.kernel.Sweep
function Sweep.new(variant, may_be_fast, build)
  local given, arrays, seen, has_tape, has_loop = variant.settings, {}, {}, false, false
  local options = { number = given.options.number, checked = false, fast = false, check_floats = false }
  options.block = given.options.block
  local unit = { options = options, decisions = {} }
  with_unit("grad: " .. given.name, unit, function()
    build()
    tidy.all(unit.region)
  end)
  ir.walk(unit.region, function(s)
    if s.array and s.array.input and not seen[s.array] then arrays[#arrays + 1], seen[s.array] = s.array, true end
    has_tape, has_loop = has_tape or s.op == "push", has_loop or s.op == "loop"
  end)
  options.fast = may_be_fast and given.options.fast and not has_loop
  local settings = { name = "grad: " .. given.name, options = options, device = given.device, axes = given.axes }
  settings.is_serial = has_tape
  local sweep = { region = unit.region, settings = settings, arrays = arrays, has_tape = has_tape, programs = {} }
  return setmetatable(sweep, Sweep)
end

---@param shape any a C `mc_shape`
---@param found table<any, any>
---@param tape_words? integer
function Sweep:launch(shape, found, tape_words)
  local key, unit_axes = "", {}
  for _, array in ipairs(self.arrays) do
    local ndim = #array.extents
    unit_axes[array] = ndim > 0 and handle.describe("grad", found[array.input]).strides[ndim - 1] == 1 and ndim
    key = key .. (unit_axes[array] and "1" or "0")
  end
  if not self.programs[key] then
    self.settings.unit_axes = unit_axes
    self.programs[key] = Program.new(self.region, self.settings)
  end
  self.programs[key]:launch(shape, found, tape_words)
end

return Sweep
