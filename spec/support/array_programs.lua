-- Seeded functions of arrays, made of views, broadcasts, reductions, moves and kernels. A seed makes the same choices
-- at every call, since they depend only on shapes.
local Random = require "spec.support.random"
local mc = require "mooncube"

local STEPS, LARGEST = 14, 60

-- Each takes two matrices of one shape, and writes the second.
local KERNELS = {
  mc.kernel(function(a, out) local i, j = mc.tid() out[i][j] = math.sin(a[i][j]) end),
  mc.kernel(function(a, out) local i, j = mc.tid() out[i][j] = math.sin(out[i][j]) * a[i][j] end),
  mc.kernel(function(a, out) local i, j = mc.tid() mc.atomic_add(out, 1, j, a[i][j] ^ 2) end),
  mc.kernel(function(a, out) local i, j = mc.tid() if i > 1 then out[i][j] = a[i - 1][j] * a[i][1] end end),
}

local function axis_of(r, a) return r:integer(1, a.ndim) end

local function part(r, a)
  local ranges = {}
  for axis, extent in ipairs(a.shape) do
    local first, last = r:integer(1, extent), r:integer(1, extent)
    ranges[axis] = r:chance(0.5) and {} or { first, last, (last < first and -1 or 1) * r:integer(1, 2) }
  end
  return a:slice(unpack(ranges))
end

-- The elements of `a`, repeated or cut short to fill a shape.
local function fitted(a, shape)
  local size, places = 1, {}
  for _, extent in ipairs(shape) do size = size * extent end
  if size <= a.size then return a:flatten():slice({ 1, size }):reshape(shape) end
  for n = 1, size do places[n] = n % a.size + 1 end
  return a:flatten():take(places):reshape(shape)
end

local function matrix(a) return a.ndim == 2 and a or a:reshape({ #a, -1 }) end

-- Each takes the stream, two arrays with axes, and the type to narrow to.
local MOVES = {
  part,
  function(r, a) return a:flip(axis_of(r, a)) end,
  function(r, a) return a:slice(r:integer(1, #a)) end,
  function(_, a) return a.ndim == 3 and a:permute({ 2, 3, 1 }) or matrix(a):transpose() end,
  function(r, a) return a:reshape(r:pick({ { -1 }, { -1, #a }, { 1, #a, -1 } })) end,
  function(r, a) return matrix(a):unsqueeze(2):broadcast({ #a, r:integer(1, 3), a.size / #a }) end,
  function(r, a) return r:chance(0.5) and a:copy() or a:eval() end,
  function(_, a, _, narrow) return a:astype(narrow) end,
  function(r, a) return mc[r:pick({ "sin", "tanh", "softplus", "atan", "neg" })](a) end,
  function(r, a, b)
    local shape = { unpack(a.shape, axis_of(r, a)) }
    if r:chance(0.5) then shape[r:integer(1, #shape)] = 1 end
    return mc[r:pick({ "add", "sub", "mul" })](a, fitted(b, shape))
  end,
  function(r, a)
    return mc[r:pick({ "sum", "mean", "prod", "var" })](a:sin(), axis_of(r, a), { keepdims = r:chance(0.5) })
  end,
  function(r, a) return a:cumsum(axis_of(r, a)) / 2 end,
  function(r, a) return a:roll(r:integer(-2, 2), axis_of(r, a)) end,
  function(r, a) return a:pad(1, { mode = r:pick({ "constant", "edge", "wrap" }) }) end,
  function(r, a)
    local axis = axis_of(r, a)
    return a:take({ r:integer(1, a.shape[axis]), 1, r:integer(1, a.shape[axis]) }, axis)
  end,
  function(r, a, b) return mc[r:pick({ "concat", "stack" })]({ a, fitted(b, a.shape), a }, axis_of(r, a)) end,
  function(_, a, b) return mc.matmul(matrix(a), fitted(b, { a.size / #a, 2 })):sin() end,
}

local function launch(r, a, buffer)
  local out = part(r, r:chance(0.3) and buffer:transpose() or buffer)
  r:pick(KERNELS):launch(out.shape, fitted(a, out.shape):astype("float64"), out)
  return r:pick({ buffer, out })
end

-- A function of two arrays that gives several. `narrow` is a type that some pass through.
return function(seed, has_kernels, narrow)
  return function(x, y)
    local r, pool = Random.new(seed), { x, y }
    local function pick() return pool[r:chance(0.5) and #pool or r:integer(1, #pool)] end
    local buffers = { mc.zeros({ 3, 4 }, { device = x.device }), fitted(y, { 3, 2 }):transpose():copy() }
    for _ = 1, STEPS do
      local a, b = pick(), pick()
      local made = has_kernels and r:chance(0.3) and launch(r, a, r:pick(buffers))
        or r:pick(MOVES)(r, a, b, narrow or "float64")
      if made.ndim == 0 or made.ndim > 3 or made.size > LARGEST then
        made = made:flatten():slice({ 1, -1, math.ceil(made.size / LARGEST) })
      end
      local unused = made * 2
      pool[#pool + 1] = made:readonly()
      unused:free()
    end
    return pool[#pool], pick(), pick(), unpack(buffers)
  end
end
