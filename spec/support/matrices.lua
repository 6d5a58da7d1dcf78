-- Matrix arithmetic in plain Lua, on lists of rows, and inputs for the matrix specs.
local assert = require "luassert"
local mc = require "mooncube"

local matrices = {}

matrices.EPSILON = { float16 = 2 ^ -10, float32 = 2 ^ -23, float64 = 2 ^ -52 }
matrices.SIZES = { 1, 2, 3, 4, 5, 8, 9, 17, 40 }

function matrices.list(count, fn)
  local values = {}
  for i = 1, count do values[i] = fn(i) end
  return values
end
local list = matrices.list

function matrices.build(m, n, fn)
  return list(m, function(i) return list(n, function(j) return fn(i, j) end) end)
end
local build = matrices.build

function matrices.diagonal(values)
  return build(#values, #values, function(i, j) return i == j and values[i] or 0 end)
end

function matrices.identity(n) return matrices.diagonal(list(n, function() return 1 end)) end

function matrices.transpose(a) return build(#a[1], #a, function(i, j) return a[j][i] end) end

function matrices.scaled(a, factor) return build(#a, #a[1], function(i, j) return a[i][j] * factor end) end

function matrices.product(a, b, ...)
  if not b then return a end
  return matrices.product(build(#a, #b[1], function(i, j)
    local sum = 0
    for k = 1, #b do sum = sum + a[i][k] * b[k][j] end
    return sum
  end), ...)
end

-- The largest magnitude in nested lists.
function matrices.largest(a)
  if type(a) == "number" then return math.abs(a) end
  local largest = 0
  for _, part in ipairs(a) do largest = math.max(largest, matrices.largest(part)) end
  return largest
end

local function distance(a, b)
  if type(a) ~= type(b) then return math.huge end
  if type(a) == "number" then return a - b == a - b and math.abs(a - b) or math.huge end
  local largest = #a == #b and 0 or math.huge
  for i = 1, #a do largest = math.max(largest, distance(a[i], b[i])) end
  return largest
end

-- Nested lists of one shape agree to `tolerance` times `scale`, by default the largest expected magnitude.
function matrices.assert_near(expected, got, tolerance, scale)
  local found, allowed = distance(expected, got), tolerance * (scale or matrices.largest(expected))
  if found > allowed or allowed == math.huge then
    error(("off by %g, where %g is allowed"):format(found, allowed), 2)
  end
end

function matrices.assert_raises(text, fn, ...)
  local ok, message = pcall(fn, ...)
  assert.is_false(ok, "no error, but expected: " .. text)
  assert.truthy(message:find(text, 1, true), message)
end

function matrices.random(random, m, n) return build(m, n, function() return random:uniform(-1, 1) end) end

-- Orthonormal columns: the first of a product of three reflections.
function matrices.orthonormal(random, m, n)
  local q = build(m, n, function(i, j) return i == j and 1 or 0 end)
  for _ = 1, 3 do
    local normal = matrices.random(random, 1, m)
    local square, along = matrices.product(normal, matrices.transpose(normal))[1][1], matrices.product(normal, q)[1]
    q = build(m, n, function(i, j) return q[i][j] - 2 * normal[1][i] * along[j] / square end)
  end
  return q
end

function matrices.with_singular_values(random, m, n, values)
  local u, v = matrices.orthonormal(random, m, #values), matrices.orthonormal(random, n, #values)
  return matrices.product(u, matrices.diagonal(values), matrices.transpose(v))
end

function matrices.with_eigenvalues(random, values)
  local v = matrices.orthonormal(random, #values, #values)
  return matrices.product(v, matrices.diagonal(values), matrices.transpose(v))
end

-- Falls evenly, on a logarithmic scale, from 1 to 1 / condition.
function matrices.spectrum(n, condition)
  return list(n, function(i) return condition ^ (-(i - 1) / math.max(n - 1, 1)) end)
end

-- An array, and the numbers that it holds after rounding.
function matrices.array(nested, dtype, device)
  local rounded = mc.array(nested, { dtype = dtype, device = "cpu" })
  return rounded:to(device), rounded:totable()
end

-- More than a warp or a block of lanes, and no multiple of one; few where plain Lua would be slow.
function matrices.batch_for(n) return n <= 9 and 37 or 2 end

-- Calls `body(dtype, size)` for every float type and size. A GPU compiles a program for each pair, so there the sizes
-- take turns at float32, whose programs float16 shares, and float64.
function matrices.each_case(device, sizes, body)
  for index, size in ipairs(sizes) do
    for _, dtype in ipairs({ "float16", "float32", "float64" }) do
      if device == "cpu" or (dtype == "float64") == (index % 2 == 0) then body(dtype, size) end
    end
  end
end

return matrices
