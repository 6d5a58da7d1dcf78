---Random numbers and Perlin noise in a kernel.
local demands = require "mooncube.kernel.demands"
local ir = require "mooncube.kernel.ir"
local noise = require "mooncube.volume.noise"
local scalars = require "mooncube.kernel.scalars"
local types = require "mooncube.kernel.types"
local values = require "mooncube.kernel.methods"
local views = require "mooncube.kernel.views"

local apply, cast = scalars.apply, scalars.cast

local functions = {}

for name, distribution in pairs({ rand = "uniform", randn = "normal" }) do
  functions["mc." .. name] = function(seed, counter)
    seed = cast(demands.integer(views.unwrap(seed), "the seed"), "int")
    counter = cast(demands.integer(views.unwrap(counter), "the counter"), "int")
    local fields = { name = ("mc_rand_%s_%s"):format(distribution, ir.unit.options.number) }
    return ir.value("call", "number", { seed, counter }, fields)
  end
end

local ALGEBRA = { apply = apply, cast = cast, low_bits = function(bits) return scalars.convert(bits, "int16") end }

functions["mc.noise"] = function(point, seed)
  local view = values.as_view(point)
  local coordinates = views.elements(view)
  if #view.dimensions > 1 or #coordinates < 1 or #coordinates > 4 then
    ir.refuse("noise takes a number or a vector of up to four, got %s", ir.show(view))
  end
  local kind = types.join(views.type(view), "number") or "number"
  seed = demands.integer(views.unwrap(seed or 0), "the seed")
  return noise.formula(ALGEBRA, coordinates, kind == "float16" and "float32" or kind, seed)
end

return functions
