-- Agreement with SciPy: in the answers, and in the solvers' early iterates, which only the same method gives.
local ask_python = require "spec.support.ask_python"
local assert_close = require "spec.support.assert_close"
local devices = require "spec.support.devices"
local mc = require "mooncube"

local SIDE, COUNT, ROUNDS = 300, 2500, 3

local function places(seed)
  local random = mc.random.integers(COUNT, { min = 1, max = SIDE, seed = seed, device = "cpu" })
  return mc.concat({ random, mc.arange(1, SIDE, 1, { dtype = random.dtype, device = "cpu" }) })
end

local diagonal = mc.random.uniform(SIDE, { min = 5, max = 30, seed = 4, device = "cpu" })
local given = {
  rows = places(1), columns = places(2), b = mc.random.normal(SIDE, { seed = 5, device = "cpu" }),
  values = mc.concat({ mc.random.normal(COUNT, { seed = 3, device = "cpu" }), diagonal }),
}
local answers = ask_python("solve_sparse.py", given)

devices.each(function(device)
  it("agrees with SciPy", function()
    if not answers then return pending("needs the Python module scipy") end
    local a = mc.sparse_matrix(given.rows:to(device), given.columns:to(device), given.values:to(device), { SIDE, SIDE })
    local normal, b = a:transpose():matmul(a), given.b:to(device)
    assert_close(answers.dense, a:todense(), 1e-15)
    assert_close(answers.product, a:matvec(b), 1e-15)
    assert_close(answers.normal, normal:todense(), 1e-15)
    for name, matrix in pairs({ cg = normal, bicgstab = a }) do
      assert_close(answers[name], mc[name](matrix, b, { tolerance = 1e-13 }), 1e-11, name)
      assert_close(answers[name .. "_early"], mc[name](matrix, b, { iterations = ROUNDS }), 1e-11, name)
      assert_close(answers[name .. "_jacobi"], mc[name](matrix, b, { iterations = ROUNDS, preconditioner = "jacobi" }),
        1e-11, name)
    end
  end)
end)
