---The intrinsics through which a kernel reads a volume, and the models that give them gradients.
local ffi = require "ffi"
local handle = require "mooncube.core.handle"
local intrinsic = require "mooncube.array.intrinsic"
local mc = require "mooncube.core.public"
local native = require "mooncube.core.native"
local volume = require "mooncube.volume.volume"

local lookups = {}

---As MC_SNAP, so that a point belongs to the same samples both ways.
lookups.SNAP = 1e-9

local placement = ffi.new("mc_field_placement") --[[@as any]]
local MAP_ENTRIES, AFTER_MAP = 12, 2

---@param source mc.Volume
---@return mc.Context # an `mc_sampled_field`
function lookups.context_of(source)
  local data = handle.check("at", volume.check("at", "the first argument", source).data)
  native.check("at", native.C.mc_field_place(data, volume.affine_to_c("at", source.affine), placement))
  local last = placement.last
  local context = { data, "strides", last[0], last[1], last[2], variant = placement.variant } ---@type mc.Context
  for n = 0, MAP_ENTRIES - 1 do context[#context + 1] = placement.map[math.floor(n / 4)][n % 4] end
  context[#context + 1] = 0 -- the stand-ins put their own value outside
  context[#context + 1] = placement.first
  if placement.is_compact then
    context[1] = handle.new()
    native.check("at", native.C.mc_compact_memory(data, context[1]))
    context[2] = placement.strides[0]
    for axis = 1, 2 do table.insert(context, 2 + axis, placement.strides[axis]) end
  end
  return context
end

---@param name string
---@param results string[]
---@param model? function
---@return function
local function define(name, results, model)
  return intrinsic.define({
    name = name, header = "kernels/common/volume/interpolation.h", context = lookups.context_of, results = results,
    cost = 200, model = model,
  })
end

---How the share along one of the volume's axes changes with x, y and z.
---@param source mc.Volume
---@param axis integer from 0
---@param sloped integer a bit for each axis
---@return mc.Array
local function rates(source, axis, sloped)
  local context = lookups.context_of(source)
  local first = #context - AFTER_MAP - MAP_ENTRIES + 1 + 4 * axis
  local row = mc.vec(mc.float64(context[first]), mc.float64(context[first + 1]), mc.float64(context[first + 2]))
  return mc.where(bit.band(sloped, bit.lshift(1, axis)) ~= 0, row, 0)
end

local cell_at = define("mc_field_cell_at", { "index", "index", "index", "real", "real", "real", "integer" },
  function(source, x, y, z, ...)
    local point, sloped = mc.vec(x, y, z), select(7, ...)
    local function share(axis) return (rates(source, axis, sloped) * point):sum() end
    return nil, nil, nil, share(0), share(1), share(2)
  end)

---@param data mc.Array
---@param i integer
---@param j integer
---@param k integer
---@return mc.Array # the cell's 2 by 2 by 2 samples
local function corners_of(data, i, j, k)
  local function after(index, axis) return math.min(index + 1, data.shape[axis]) end
  local function edge(row) return mc.vec(row[k], row[after(k, 3)]) end
  local function face(plane) return mc.mat(edge(plane[j]), edge(plane[after(j, 2)])) end
  return mc.float64(mc.stack({ face(data[i]), face(data[after(i, 1)]) }))
end

---@param ends mc.Array
---@param share number
---@return any
local function mix(ends, share) return ends[1] * (1 - share) + ends[2] * share end

---Along the first axis. As on arrays, an edge with a missing sample gives the point no gradient.
---@param corners mc.Array
---@param second number
---@param third number
---@return number
local function slope_of(corners, second, third)
  local rise = corners[2] - corners[1]
  return mix(mix(mc.where(mc.isfinite(rise), rise, 0), second), third)
end

---@param corners mc.Array
---@param u number
---@param v number
---@param w number
---@return number ... along the volume's axes
local function slopes_of(corners, u, v, w)
  local y_first, z_first = corners:permute({ 2, 1, 3 }), corners:permute({ 3, 1, 2 })
  return slope_of(corners, v, w), slope_of(y_first, u, w), slope_of(z_first, u, v)
end

lookups.blend = define("mc_field_blend", { "real", "integer" }, function(source, x, y, z)
  local i, j, k, u, v, w = cell_at(source, x, y, z)
  if i == 0 then return 0 end
  local corners, shares = corners_of(source.data, i, j, k), mc.vec(u, v, w)
  local fixed = mc.stop_gradient(shares)
  local slopes = mc.stop_gradient(mc.vec(slopes_of(corners, u, v, w)))
  return mix(mix(mix(corners, fixed[1]), fixed[2]), fixed[3]) + (slopes * shares):sum()
end)

lookups.slope = define("mc_field_slope", { "real", "real", "real", "integer" }, function(source, x, y, z)
  local i, j, k, u, v, w, sloped = cell_at(source, x, y, z)
  if i == 0 then return 0, 0, 0 end
  local first, second, third = slopes_of(corners_of(source.data, i, j, k), u, v, w)
  return unpack(rates(source, 0, sloped) * first + rates(source, 1, sloped) * second + rates(source, 2, sloped) * third)
end)

lookups.nearest_integer = define("mc_field_nearest", { "integer", "integer" })

lookups.nearest_float = define("mc_field_nearest", { "real", "integer" }, function(source, x, y, z)
  local i, j, k, u, v, w = cell_at(source, x, y, z)
  if i == 0 then return 0 end
  local function nearer(index, share) return share + mc.float64(lookups.SNAP) >= 0.5 and index + 1 or index end
  return source.data[nearer(i, u)][nearer(j, v)][nearer(k, w)]
end)

return lookups
