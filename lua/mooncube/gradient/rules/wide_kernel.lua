---A kernel with float64 in place of float32, for a replay. It prints nothing, and takes arrays of any strides.
local Sweep = require "mooncube.gradient.adjoint.sweep"
local clone = require "mooncube.kernel.clone"
local ir = require "mooncube.kernel.ir"
local tidy = require "mooncube.kernel.analysis.tidy"

local widen = {}

---@generic T
---@param dtype T
---@return T
function widen.dtype(dtype) return dtype == "float32" and "float64" or dtype end

---@param original table
---@return table
local function copy(original)
  local copied = {}
  for key, value in pairs(original) do copied[key] = value end
  return setmetatable(copied, getmetatable(original))
end

---@param variant mc.kernel.Variant
---@return mc.kernel.Variant
function widen.variant(variant)
  local wide, copies = { arrays = {}, settings = copy(variant.settings) }, {}
  wide.settings.options = copy(variant.settings.options)
  wide.settings.options.number = "float64"
  for n, array in ipairs(variant.arrays) do
    wide.arrays[n] = copy(array)
    wide.arrays[n].dtype, copies[array] = widen.dtype(array.dtype), wide.arrays[n]
  end
  wide.program = Sweep.new(wide, false, function()
    for _, s in ipairs(clone.region(variant.region)) do table.insert(ir.unit.region, s) end
    tidy.rewrite(ir.unit.region, function(s) return s.op == "print" and {} or nil end)
    ir.walk(ir.unit.region, function(s)
      if s.op == "clear" then
        copies[s.array] = copy(s.array)
        copies[s.array].dtype = widen.dtype(s.array.dtype)
      end
      for key, value in pairs(s) do s[key] = key == "array" and copies[value] or widen.dtype(value) end
      if rawget(s, "variable") then s.variable.type = widen.dtype(s.variable.type) end
      for n, arg in ipairs(s.args) do
        if arg.type == "float32" then -- it stands in no region, and is shared with the original
          copies[arg] = copies[arg] or copy(arg)
          s.args[n], copies[arg].type = copies[arg], "float64"
        end
      end
    end)
  end)
  wide.region = wide.program.region
  return wide
end

return widen
