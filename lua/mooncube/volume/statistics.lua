---A volume takes the reductions and comparisons of its data.
local errors = require "mooncube.core.errors"
local handle = require "mooncube.core.handle"
local truth = require "mooncube.array.truth"
local volume = require "mooncube.volume.volume"
require "mooncube.array.ordering"
require "mooncube.array.reduce"

local REDUCTIONS = { "sum", "mean", "prod", "min", "max", "argmin", "argmax", "any", "all", "var", "std", "median",
  "quantile", "histogram", "bincount", "unique" }
local COMPARISONS = { "lt", "le", "gt", "ge", "eq", "ne", "isnan", "isinf", "isfinite", "logical_and", "logical_or",
  "logical_not" }

---By name, the functions that take a volume in place of an array.
---@type table<string, function>
local statistics = {}

for _, name in ipairs(REDUCTIONS) do
  ---What the array function of this name gives for the volume's data.
  ---@param self mc.Volume
  ---@param ... any
  ---@return any ...
  statistics[name] = function(self, ...)
    return handle.methods[name](volume.check(name, "the receiver", self).data, ...)
  end
end

for _, name in ipairs(COMPARISONS) do
  ---A lazy `bool` mask of what the array function of this name gives for the volume's data.
  ---@param self mc.Volume
  ---@param other? mc.Volume|mc.Array|mc.Scalar a volume must have the same grid
  ---@param ... nil
  ---@return mc.Volume
  statistics[name] = function(self, other, ...)
    local result = volume.checked_copy(name, "the receiver", self)
    local truths = handle.methods[name](result.data, volume.samples_on_grid(name, "the other volume", other, self), ...)
    if truths.ndim ~= 3 or truths.size ~= result.data.size then
      errors.raise(name, "the result must have the volume's shape, but is an %s", handle.show(truths))
    end
    truth.check_use(name)
    result.data, result.labels = truths, nil
    return result
  end
end

for name, method in pairs(statistics) do volume.methods[name] = method end

return statistics
