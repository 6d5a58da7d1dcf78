---Random points on a mesh.
local check = require "mooncube.core.check"
local handle = require "mooncube.core.handle"
local job = require "mooncube.core.job"
local mesh = require "mooncube.mesh.mesh"
local native = require "mooncube.core.native"
local random = require "mooncube.array.random"

local C = native.C

---@class mc.Mesh
local Mesh = mesh.methods

local samples = {}

---@class mc.SamplePointsOptions: mc.JobOptions
---@field seed? integer|ffi.cdata* without one, every call gives new points
---@field faces? boolean also give each point's row of `faces`, from 1, and the weights of that triangle's corners

local OPTIONS = check.names("seed", "faces", "async")

---@param fill fun(points: mc.Array, rows: mc.Array?, weights: mc.Array?)
---@param with_faces boolean
---@return mc.Array ...
local function results_of(fill, with_faces)
  local points, rows, weights = handle.new(), handle.new(), handle.new()
  if not with_faces then
    fill(points)
    return points
  end
  fill(points, rows, weights)
  return points, rows + 1, weights
end

---@type fun(self: mc.Mesh, count: integer, seed: any, with_faces: boolean): mc.Array, mc.Array?, mc.Array?
samples.draw = native.differentiable(function(self, count, seed, with_faces)
  return results_of(function(points, rows, weights)
    mesh.call("sample_points", C.mc_mesh_sample_points, self, count, seed, points, rows, weights)
  end, with_faces)
end)

---`count` random points, spread evenly over the mesh's area. A seed gives the same points on every device.
---@param count integer
---@param options? mc.SamplePointsOptions
---@return mc.Array|mc.Job points (count, 3) float32
---@return mc.Array? rows (count) int64, with `faces`
---@return mc.Array? weights (count, 3) float32, with `faces`
function Mesh:sample_points(count, options)
  local operation = "sample_points"
  mesh.check(operation, self)
  count, options = check.integer(operation, "the count", count, 0), check.options(operation, options, OPTIONS)
  local seed, with_faces = random.seed_of(operation, options.seed), check.flag(operation, "faces", options.faces)
  if not job.is_wanted(operation, options) then return samples.draw(self, count, seed, with_faces) end
  return job.start_by(mesh.call, operation, function(running)
    return results_of(function(points, rows, weights)
      native.check(operation, C.mc_mesh_sample_points_finish(running, points, rows, weights))
    end, with_faces)
  end, C.mc_mesh_sample_points_start, self, count, seed)
end

return samples
