---Loads an elastic square that is held at its edges. One thread for each triangle makes its 2x2 blocks of a sparse
---stiffness matrix, and conjugate gradients solve it. The load is chosen so that the answer is known.
---Usage: luajit examples/finite_elements.lua
local mc = require "mooncube"

local LAMBDA, MU = 1.5, 1 -- Lamé's constants

---@param points mc.Array
---@return mc.Array
local function exact_displacements(points) return mc.sin(math.pi * points):prod(2):outer({ 1, 0 }) end

---@param p mc.Array
---@return mc.Array
local function force(p)
  local sines, cosines = mc.sin(math.pi * p), mc.cos(math.pi * p)
  return math.pi ^ 2 * mc.vec((LAMBDA + 3 * MU) * sines:prod(), -(LAMBDA + MU) * cosines:prod())
end

---@class Grid
---@field points mc.Array (nodes, 2)
---@field triangles mc.Array (triangles, 3)
---@field is_free mc.Array for each node; the others are held

---@param cells integer along a side
---@return Grid
local function square(cells)
  local points, triangles, is_free, side = {}, {}, {}, cells + 1
  for i = 0, cells do
    for j = 0, cells do
      local node = i * side + j + 1
      points[node], is_free[node] = { i / cells, j / cells }, i % cells > 0 and j % cells > 0
      if i < cells and j < cells then
        table.insert(triangles, { node, node + side, node + side + 1 })
        table.insert(triangles, { node, node + side + 1, node + 1 })
      end
    end
  end
  return { points = mc.array(points), triangles = mc.int32(triangles), is_free = mc.array(is_free) }
end

---A node that is held keeps only its own block and has no load, so it stays where it is.
local integrate = mc.kernel(function(grid, blocks, loads)
  local triangle = mc.tid()
  local nodes = grid.triangles[triangle]
  local corners, is_free = grid.points:take(nodes), grid.is_free:take(nodes)
  local edges = mc.from_columns(corners[2] - corners[1], corners[3] - corners[1])
  local area, share = mc.abs(edges:det()) / 2, force(corners:mean(1)) / 3
  local slopes = mc.matmul({ { -1, -1 }, { 1, 0 }, { 0, 1 } }, edges:inverse()) -- of each corner's hat function
  for a = 1, 3 do
    if is_free[a] then mc.atomic_add(loads, nodes[a], area * share) end
    for b = 1, 3 do
      local product = mc.outer(slopes[a], slopes[b])
      local block = LAMBDA * product + MU * (product:transpose() + product:trace() * mc.eye(2))
      if a == b or (is_free[a] and is_free[b]) then blocks[triangle][a][b] = area * block end
    end
  end
end, { name = "integrate" })

for _, cells in ipairs({ 24, 48, 96 }) do
  local grid = square(cells)
  local triangles, nodes = grid.triangles, #grid.points
  local blocks, loads = mc.zeros({ #triangles, 3, 3, 2, 2 }), mc.zeros({ nodes, 2 })
  integrate:launch(#triangles, grid, blocks, loads)
  local stiffness = mc.sparse_matrix(triangles:unsqueeze(-1), triangles:unsqueeze(-2), blocks, { nodes, nodes })
  local displacements, report = mc.cg(stiffness, loads, { preconditioner = "block_jacobi" })
  local worst = mc.length(displacements - exact_displacements(grid.points)):max()
  print(("%d triangles, %d iterations: largest error %.6f"):format(#triangles, report.iterations, worst:item()))
end
