---Loads an elastic square that is held at its edges. One thread for each triangle adds 2x2 blocks to the stiffness
---matrix. The load is chosen so that the answer is known. Usage: luajit examples/finite_elements.lua
local mc = require "mooncube"

local LAMBDA, MU = 1.5, 1 -- Lamé's constants

---@param p mc.Array
---@return mc.Array
local function exact_displacement(p) return mc.vec(mc.sin(math.pi * p[1]) * mc.sin(math.pi * p[2]), 0) end

---@param p mc.Array
---@return mc.Array
local function force(p)
  local sines, cosines = mc.sin(math.pi * p), mc.cos(math.pi * p)
  return math.pi ^ 2 * mc.vec((LAMBDA + 3 * MU) * sines:prod(), -(LAMBDA + MU) * cosines:prod())
end

---@class Grid
---@field points mc.Array (nodes, 2)
---@field triangles mc.Array (triangles, 3)
---@field rows mc.Array the first of each node's two rows in the system; 0 for a node that is held
---@field unknowns integer

---@param cells integer along a side
---@return Grid
local function square(cells)
  local points, triangles, rows, unknowns, side = {}, {}, {}, 0, cells + 1
  for i = 0, cells do
    for j = 0, cells do
      local node, is_free = i * side + j + 1, i % cells > 0 and j % cells > 0
      points[node], rows[node] = { i / cells, j / cells }, is_free and unknowns + 1 or 0
      if is_free then unknowns = unknowns + 2 end
      if i < cells and j < cells then
        table.insert(triangles, { node, node + side, node + side + 1 })
        table.insert(triangles, { node, node + side + 1, node + 1 })
      end
    end
  end
  return { points = mc.array(points), triangles = mc.int32(triangles), rows = mc.int32(rows), unknowns = unknowns }
end

local assemble = mc.kernel(function(grid, stiffness, loads)
  local nodes = grid.triangles[mc.tid()]
  local corners, rows = grid.points:take(nodes), grid.rows:take(nodes)
  local edges = mc.from_columns(corners[2] - corners[1], corners[3] - corners[1])
  local area, share = mc.abs(edges:det()) / 2, force(corners:mean(1)) / 3
  local slopes = mc.matmul({ { -1, -1 }, { 1, 0 }, { 0, 1 } }, edges:inverse()) -- of each corner's hat function
  for a = 1, 3 do
    if rows[a] > 0 then
      mc.atomic_add(loads, rows[a], area * share)
      for b = 1, 3 do
        local product = mc.outer(slopes[a], slopes[b])
        local block = LAMBDA * product + MU * (product:transpose() + product:trace() * mc.eye(2))
        if rows[b] > 0 then mc.atomic_add(stiffness, rows[a], rows[b], area * block) end
      end
    end
  end
end, { name = "assemble" })

local measure = mc.kernel(function(grid, displacements, worst)
  local node = mc.tid()
  local row = grid.rows[node]
  if row == 0 then return end
  local found = mc.vec(displacements[row], displacements[row + 1])
  mc.atomic_max(worst, mc.length(found - exact_displacement(grid.points[node])))
end, { name = "measure" })

for _, cells in ipairs({ 6, 12, 24 }) do
  local grid = square(cells)
  local stiffness, loads, worst = mc.zeros({ grid.unknowns, grid.unknowns }), mc.zeros(grid.unknowns), mc.zeros({})
  assemble:launch(#grid.triangles, grid, stiffness, loads)
  measure:launch(#grid.points, grid, stiffness:cholesky():cholesky_solve(loads), worst)
  print(("%d triangles, %d unknowns: largest error %.6f"):format(#grid.triangles, grid.unknowns, worst:item()))
end
