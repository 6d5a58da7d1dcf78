-- Extraction gives each vertex's edge, and an edit the vertex that each of its own comes from.
local devices = require "spec.support.devices"
local ffi = require "ffi"
local handle = require "mooncube.core.handle"
local mc = require "mooncube"
local mesh_module = require "mooncube.mesh.mesh"
local native = require "mooncube.core.native"
local surface = require "mooncube.surface.marching_cubes"

local C = native.C

devices.each(function(device)
  it("gives the edge under each vertex, and whether the vertex slides along it", function()
    local noise = mc.random.integers({ 40, 9, 70 }, { seed = 1, min = -1, max = 1, device = device })
    for _, field in ipairs({ noise, noise:permute({ 3, 1, 2 }):flip(2) }) do
      local wanted = surface.read_options("spec", field, 0, { closed = true })
      local vertices, faces, edges = handle.new(), handle.new(), handle.new()
      native.call("spec", C.mc_marching_cubes_with_edges, field, wanted.settings, vertices, faces, nil, edges)
      assert.equal(field:marching_cubes(0, { closed = true }).vertices:tobytes(), vertices:tobytes())
      local starts, axes = edges:slice({}, { 1, 3 }), edges:slice({}, { 4, 4 })
      local is_along = axes:eq(mc.array({ 0, 1, 2 }, { device = device }))
      assert.is_true(vertices:floor():eq(starts):all())
      assert.is_true(vertices:ne(starts):eq(is_along):all())
      -- From -1 to 1 a vertex is halfway. So is one at the border, and every other is at the margin.
      local is_halfway = (vertices - starts):sum(2):eq(0.5)
      local is_within = starts:ge(0):logical_and((starts + is_along):lt(mc.array(field.shape, { device = device })))
      assert.is_true(edges:slice({}, 5):eq(is_halfway:logical_and(is_within:all(2))):all())
    end
  end)

  it("gives the row that each vertex of an edit comes from", function()
    local noise = mc.random.uniform({ 9, 9, 9 }, { seed = 2, device = device }):marching_cubes(0.7, { closed = true })
    -- Simplifying moves no vertex of a flat part, so there the row must be the very one.
    local block = mc.ones({ 9, 7, 5 }, { device = device }):marching_cubes(0.5, { closed = true })
    local shift = ffi.new("mc_affine", { { { 1, 0, 0, 0.25 }, { 0, 1, 0, 0 }, { 0, 0, 1, 0 } } })
    for _, edit in ipairs({
      { C.mc_mesh_largest, moves = 0 }, { C.mc_mesh_components, handle.new(), moves = 0 },
      { C.mc_mesh_simplify, 0.2, moves = 0, of = block }, { C.mc_mesh_simplify, 0.5, moves = 1 },
      { C.mc_mesh_smooth, 1, moves = 0.5 }, { C.mc_mesh_transform, shift, moves = 0.251 },
    }) do
      local mesh, vertices, faces, map = edit.of or noise, handle.new(), handle.new(), handle.new()
      local result = ffi.new("mc_mesh_result", { vertices = vertices, faces = faces, vertex_map = map })
      mesh_module.call("spec", edit[1], mesh, result, unpack(edit, 2))
      assert.same({ "int64", vertices.device, true }, { map.dtype, map.device, #faces > 0 })
      assert.near(0, (mesh.vertices:take(map + 1) - vertices):abs():max():item(), edit.moves)
      assert.equal(#map, #map:unique())
    end
  end)
end)
