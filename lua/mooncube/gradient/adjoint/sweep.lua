---A launch that is made from a kernel's intermediate form, for its gradient.
local Program = require "mooncube.kernel.backend.program"
local clone = require "mooncube.kernel.clone"
local formula = require "mooncube.gradient.adjoint.formula"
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
---@field variant mc.kernel.Variant
---@field is_stored table<mc.kernel.Array, true> the arrays that it does more with than load from
---@field fused table<string, mc.kernel.Sweep|false> by the formulas that stand in for arrays
local Sweep = {}
Sweep.__index = Sweep

local FEWEST_FUSED, MOST_FUSED_COST = 2 ^ 16, 100 -- elements of an array; operations that a thread gains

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
  local is_stored = {}
  ir.walk(unit.region, function(s)
    if s.array and s.op ~= "load" then is_stored[s.array] = true end
    if s.array and s.array.input and not seen[s.array] then arrays[#arrays + 1], seen[s.array] = s.array, true end
    has_tape, has_loop = has_tape or s.op == "push", has_loop or s.op == "loop"
  end)
  options.fast = may_be_fast and given.options.fast and not has_loop
  local settings = { name = "grad: " .. given.name, options = options, device = given.device, axes = given.axes }
  settings.is_serial = has_tape
  local sweep = { region = unit.region, settings = settings, arrays = arrays, has_tape = has_tape, programs = {} }
  sweep.variant, sweep.is_stored, sweep.fused = variant, is_stored, {}
  return setmetatable(sweep, Sweep)
end

---@param terms table<mc.kernel.Array, mc.kernel.Term>
---@return mc.kernel.Sweep|false # false if storing the arrays costs less
function Sweep:with_formulas(terms)
  local fused = Sweep.new(self.variant, self.settings.options.fast, function()
    for _, statement in ipairs(clone.region(self.region)) do table.insert(ir.unit.region, statement) end
    formula.replace_loads(terms)
  end)
  return Program.cost_of(fused.region) - Program.cost_of(self.region) <= MOST_FUSED_COST and fused
end

---Lets `use` launch any number of times on the same arrays. Large lazy ones are computed where they are read, if
---that is cheap.
---@param given table<any, any>
---@param use fun(launch: fun(shape: any, tape_words?: integer)) whose shape is a C `mc_shape`
function Sweep:on_arrays(given, use)
  local found, terms, key, opened = setmetatable({}, { __index = given }), {}, "", {}
  for _, array in ipairs(self.settings.options.block and {} or self.arrays) do
    if not self.is_stored[array] and given[array.input].size >= FEWEST_FUSED then
      terms[array] = formula.of(given[array.input], array.input, found, opened)
      key = terms[array] and key .. terms[array].key .. ";" or key
    end
  end
  if next(terms) and self.fused[key] == nil then self.fused[key] = self:with_formulas(terms) end
  local program = Sweep.program_for(self.fused[key] or self, found)
  use(function(shape, tape_words) program:launch(shape, found, tape_words) end)
  for _, array in ipairs(opened) do array:free() end
end

---@param shape any a C `mc_shape`
---@param given table<any, any>
---@param tape_words? integer
function Sweep:launch(shape, given, tape_words)
  self:on_arrays(given, function(launch) launch(shape, tape_words) end)
end

---@param found table<any, any>
---@return mc.kernel.Program
function Sweep:program_for(found)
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
  return self.programs[key]
end

return Sweep
