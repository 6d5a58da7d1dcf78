---Conjugate gradients on the seven-point Laplacian of a cube. peers/sparse.py builds the same matrix.
local mc = require "mooncube"

local SIDE, ROUNDS = 128, 100

---@param device string
---@return mc.SparseMatrix
local function laplacian(device)
  local count = SIDE ^ 3
  local nodes = mc.arange(1, count, 1, { dtype = "int32", device = device }):reshape({ SIDE, SIDE, SIDE })
  local rows, columns = { nodes:flatten() }, { nodes:flatten() }
  for _, order in ipairs({ { 1, 2, 3 }, { 2, 1, 3 }, { 3, 1, 2 } }) do
    local turned = nodes:permute(order)
    local before, after = turned:slice({ 1, -2 }):flatten(), turned:slice({ 2, -1 }):flatten()
    rows[#rows + 1], columns[#columns + 1] = mc.concat({ before, after }), mc.concat({ after, before })
  end
  local all_rows, all_columns = mc.concat(rows), mc.concat(columns)
  return mc.sparse_matrix(all_rows, all_columns, all_rows:eq(all_columns):where(6, -1), { count, count })
end

---@param device string
---@return bench.Job
local function prepare(device)
  local matrix, b = laplacian(device), mc.ones({ SIDE ^ 3 }, { device = device }):eval()
  return {
    run = function() return mc.cg(matrix, b, { tolerance = 0, iterations = ROUNDS }):eval() end,
    release = mc.free,
    inspect = function(x)
      local summary = ("at most %.3f"):format(x:max():item())
      return { input_bytes = 12 * #matrix.values + 12 * #b, output_bytes = 8 * #x, summary = summary }
    end,
  }
end

---@type bench.Workload[]
return { { name = "sparse/cg", targets = { cpu = { speedup = 2.5 }, cuda = { speedup = 1 } }, prepare = prepare } }
