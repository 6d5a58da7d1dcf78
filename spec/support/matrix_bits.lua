-- What the small matrix routines give on a device, by name.
local mc = require "mooncube"

return function(device)
  local found = {}
  for _, case in ipairs({ { 3, "float32" }, { 4, "float32" }, { 4, "float64" }, { 7, "float32" } }) do
    local n, dtype = unpack(case)
    local a = mc.random.normal({ 101, n, n }, { seed = n, dtype = dtype, device = "cpu" })
    local square = a:matmul(a:transpose()) + mc.eye(n, n, { dtype = dtype, device = "cpu" })
    local row = a:slice({}, 1):copy():to(device)
    local dominant = (a + 5 * mc.eye(n, n, { dtype = dtype, device = "cpu" })):to(device) -- seldom swaps rows
    a, square = a:to(device), square:to(device)
    local results = {
      matmul = { a:matmul(square) }, det = { a:det() }, inverse = { a:inverse(), dominant:inverse() },
      solve = { a:solve(row:unsqueeze(-1)) },
      cholesky = { square:cholesky() }, qr = { a:qr() }, svd = { a:svd() }, eigh = { a:eigh() },
      normalize = { row:normalize() }, from_matrix = n == 3 and { mc.quat.from_matrix(a) } or nil,
      to_matrix = n == 4 and { mc.quat.to_matrix(row) } or nil,
    }
    for name, arrays in pairs(results) do
      for index, array in ipairs(arrays) do found[("%s_%d_%s_%d"):format(name, n, dtype, index)] = array end
    end
  end
  return found
end
