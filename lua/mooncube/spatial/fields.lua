---A mesh as a volume of signed distances.
local check = require "mooncube.core.check"
local errors = require "mooncube.core.errors"
local handle = require "mooncube.core.handle"
local merge = require "mooncube.mesh.merge"
local mesh = require "mooncube.mesh.mesh"
local native = require "mooncube.core.native"
local trees = require "mooncube.spatial.tree"
local volume = require "mooncube.volume.volume"

local C, raise = native.C, errors.raise
local NAME = "distance_field"
local DEFAULT_STEPS, SPARE_STEPS, MOST_SAMPLES = 128, 2, 2 ^ 31 - 3

local fields = {}

---@class mc.Mesh
local Mesh = mesh.methods

---@class mc.Grid
---@field shape integer[]
---@field affine number[][]

---@param operation string
---@param source mc.Mesh
---@return number[] low
---@return number[] high
---@return number longest side
function fields.bounds(operation, source)
  local low, high = source:bounds()
  if not (low and high) then raise(operation, "the mesh is empty, so no grid fits it; name one with like") end
  ---@cast low -nil
  ---@cast high -nil
  local longest = 0
  for axis = 1, 3 do
    local side = high[axis] - low[axis]
    if side - side ~= 0 then raise(operation, "the mesh has a vertex that is not finite") end
    longest = math.max(longest, side)
  end
  return low, high, longest
end

---The least upright grid that starts `pad` below `low`, and reaches `pad` above `high`.
---@param operation string
---@param low number[]
---@param high number[]
---@param spacing number[]
---@param pad number
---@return mc.Grid
function fields.grid_around(operation, low, high, spacing, pad)
  local shape, affine = {}, { { 0, 0, 0, 0 }, { 0, 0, 0, 0 }, { 0, 0, 0, 0 }, { 0, 0, 0, 1 } }
  for axis = 1, 3 do
    shape[axis] = math.ceil((high[axis] - low[axis] + 2 * pad) / spacing[axis] - 1e-9) + 1
    if shape[axis] > MOST_SAMPLES then
      raise(operation, "a spacing of %g needs more than %d samples along an axis", spacing[axis], MOST_SAMPLES)
    end
    affine[axis][axis], affine[axis][4] = spacing[axis], low[axis] - pad
  end
  return { shape = shape, affine = affine }
end

---@param operation string
---@param grid mc.Grid
---@param device integer
---@return mc.Array[] # x, y and z of its samples, lazily
function fields.coordinates(operation, grid, device)
  local xyz = { handle.new(), handle.new(), handle.new() }
  native.call(operation, C.mc_grid_coordinates, check.shape(operation, grid.shape),
    volume.affine_to_c(operation, grid.affine), device, unpack(xyz))
  return xyz
end

---@type fun(tree: mc.Tree, grid: mc.Grid, band: number): mc.Array
fields.sample = native.differentiable(function(tree, grid, band)
  local data = handle.new()
  native.call(NAME, C.mc_bvh_distance_field, trees.check(NAME, tree).handle, check.shape(NAME, grid.shape),
    volume.affine_to_c(NAME, grid.affine), band, data)
  return data
end)

---@class mc.DistanceFieldOptions
---@field spacing? number|number[] between samples; by default 1/128 of the mesh's longest side
---@field pad? number how far the grid reaches beyond the mesh; by default the band and two steps
---@field like? mc.Volume whose grid to take, instead of those two
---@field band? number to clamp the distances to, which is much faster

local OPTIONS = check.names("spacing", "pad", "like", "band")

---@param source mc.Mesh
---@param options mc.DistanceFieldOptions
---@param band number
---@return mc.Grid
local function own_grid(source, options, band)
  local low, high, longest = fields.bounds(NAME, source)
  local spacing, pad = options.spacing, options.pad
  if type(spacing) == "nil" then spacing = longest > 0 and longest / DEFAULT_STEPS or 1 end
  spacing = volume.check_spacing(NAME, spacing)
  if type(pad) == "nil" then pad = (band < math.huge and band or 0) + SPARE_STEPS * math.max(unpack(spacing)) end
  pad = check.finite(NAME, "pad", pad)
  if pad < 0 then raise(NAME, "pad cannot be negative, got %s", pad) end
  return fields.grid_around(NAME, low, high, spacing, pad)
end

---A lazy float32 volume of the exact distances to the surface, negative inside. It has the mesh's frame and unit, or
---those of `like`, to which the mesh is converted. Meshing it, or reading a part, does not store it.
---@param options? mc.DistanceFieldOptions
---@return mc.Volume
function Mesh:distance_field(options)
  mesh.check(NAME, self)
  options = check.options(NAME, options, OPTIONS)
  local band = type(options.band) == "nil" and math.huge or check.number(NAME, "band", options.band)
  if band <= 0 or band ~= band then raise(NAME, "band must be above 0, got %s", band) end
  local source, like = self, options.like
  local grid
  if type(like) == "nil" then
    grid = own_grid(self, options, band)
  else
    if options.spacing or options.pad then raise(NAME, "give like, or spacing and pad, but not both") end
    grid = { shape = volume.check(NAME, "like", like).shape, affine = volume.checked_affine(NAME, like.affine) }
    local place = mesh.new()
    place.frame, place.unit = volume.frame_and_unit(NAME, like)
    source = merge.converted(NAME, self, place)
  end
  local data = fields.sample(trees.api.bvh(source), grid, band)
  local result = volume.new(data, grid.affine, like and like.frame or source.frame, like and like.unit or source.unit)
  result.space = like and like.space
  return result
end

return fields
