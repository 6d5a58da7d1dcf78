-- Agreement with NumPy's LAPACK in float64: to 16 n epsilon of the largest element, times the condition number where
-- the problem itself is that sensitive.
local Random = require "spec.support.random"
local ask_python = require "spec.support.ask_python"
local devices = require "spec.support.devices"
local matrices = require "spec.support.matrices"
local mc = require "mooncube"

local SHAPES, CONDITIONS = { { 3, 3 }, { 8, 8 }, { 40, 40 }, { 6, 4 }, { 40, 17 }, { 9, 17 } }, { 10, 1e8 }

local STABLE = { matmul = true, svd = true, eigh = true }
local CALLS = {
  matmul = function(a, b) return a:transpose():matmul(b) end,
  svd = function(a) return select(2, a:svd()) end,
  qr = function(a) return select(2, a:qr()) end,
  lstsq = function(a, b) return a:lstsq(b) end,
  eigh = function(_, _, positive) return positive:eigh() end,
  cholesky = function(_, _, positive) return positive:cholesky() end,
  det = function(a) return a:det() end,
  inverse = function(a) return a:inverse() end,
  solve = function(a, b) return a:solve(b) end,
}
local SQUARE_ONLY = { det = true, inverse = true, solve = true }

local cases, given, random = {}, {}, Random.new(13)
for _, shape in ipairs(SHAPES) do
  for _, condition in ipairs(CONDITIONS) do
    local m, n = unpack(shape)
    local name, values = ("%dx%d_%d"):format(m, n, condition), matrices.spectrum(math.min(m, n), condition)
    local function give(part, make)
      given[part .. "_" .. name] = mc.array(matrices.list(3, make), { device = "cpu" })
    end
    give("a", function() return matrices.with_singular_values(random, m, n, values) end)
    give("b", function() return matrices.random(random, m, 2) end)
    give("positive", function() return matrices.with_eigenvalues(random, values) end)
    cases[#cases + 1] = { name = name, m = m, n = n, condition = condition }
  end
end

local answers = ask_python("solve_matrices.py", given)

devices.each(function(device)
  for _, case in ipairs(cases) do
    it(("agrees with NumPy on %dx%d of condition %g"):format(case.m, case.n, case.condition), function()
      if not answers then return pending("needs the Python module numpy") end
      local function input(part) return given[part .. "_" .. case.name]:to(device) end
      for name, call in pairs(CALLS) do
        if case.m == case.n or not SQUARE_ONLY[name] then
          local tolerance = 16 * math.max(case.m, case.n) * 2 ^ -52 * (STABLE[name] and 1 or case.condition)
          local got = call(input("a"), input("b"), input("positive")):totable()
          local ok, fault = pcall(matrices.assert_near, answers[name .. "_" .. case.name]:totable(), got, tolerance)
          assert(ok, name .. ": " .. tostring(fault))
        end
      end
    end)
  end
end)
