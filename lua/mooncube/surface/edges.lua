---The edges between samples on which marching cubes has put its vertices.
local create = require "mooncube.array.create"
local handle = require "mooncube.core.handle"
local mesh = require "mooncube.mesh.mesh"
local native = require "mooncube.core.native"
local surface = require "mooncube.surface.marching_cubes"

local C, NAME = native.C, "marching_cubes"

local vertex_edges = {}

---@param field mc.Volume
---@param level mc.Scalar
---@param options mc.SurfaceShape of a method that has edges, and with no normals
---@return mc.Mesh
---@return mc.Array edges as private/meshes.h describes them
function vertex_edges.extract(field, level, options)
  local wanted = surface.read_options(NAME, field, level, options)
  local vertices, faces, edges = handle.new(), handle.new(), handle.new()
  wanted.settings.index_base = 1
  native.call(NAME, C.mc_marching_cubes_with_edges, field.data, wanted.settings, vertices, faces, nil, edges)
  return surface.fill(mesh.new(), wanted, vertices, faces), edges
end

---@param edges mc.Array
---@param column integer from 0
---@return mc.Array (n)
function vertex_edges.column(edges, column) return edges:slice({}, column + 1) end

---An end beyond the border, whose vertex does not slide, stands at the nearest sample.
---@param edges mc.Array
---@param shape integer[]
---@return mc.Array ends (2, n) flat positions in the field
function vertex_edges.ends(edges, shape)
  local steps = create.api.array({ { 0 }, { 1 } }, { dtype = "int64", device = edges.device })
  local ends = 0
  for axis, extent in ipairs(shape) do
    local is_along = vertex_edges.column(edges, C.MC_EDGE_AXIS):eq(axis - 1)
    local offsets = vertex_edges.column(edges, C.MC_EDGE_X + axis - 1) + is_along:where(steps, 0)
    ends = offsets:clamp(0, extent - 1) + ends * extent
  end
  return (ends + 1):eval()
end

return vertex_edges
