-- Gradients against central differences in float64.
local assert = require "luassert"
local mc = require "mooncube"

local gradients = {}

local STEP = 1e-6

-- A single number from the results of `f`, by weights that differ from element to element.
function gradients.weighted(f)
  return function(...)
    local total = 0
    for n, result in ipairs({ f(...) }) do
      local places = mc.arange(1, result.size, 1, { dtype = "float64", device = result.device })
      total = total + (result * mc.sin(places * 1.7 + n):reshape(result.shape)):sum()
    end
    return total
  end
end

local function difference(f, arguments, position, direction)
  local original, values = arguments[position], {}
  for n, step in ipairs({ STEP, -STEP }) do
    arguments[position] = direction:where(original + step * direction, original):eval()
    values[n] = f(unpack(arguments)):item()
  end
  arguments[position] = original
  return (values[1] - values[2]) / (2 * STEP)
end

-- One for each element. A GPU, on which every value is waited for, gets two that move all elements at once.
local function directions(like)
  local list = {}
  for n = 1, like.device == "cpu" and like.size or 2 do
    local direction = like.device == "cpu" and mc.zeros({ like.size }):set(n, 1)
      or mc.random.normal(like.size, { seed = n })
    list[n] = direction:reshape(like.shape):to(like.device)
  end
  return list
end

-- Checks the gradient of `f`, which gives arrays, for every float array among the arguments.
function gradients.check(f, ...)
  local loss, arguments = gradients.weighted(f), { ... }
  for position, gradient in pairs({ mc.grad(loss)(...) }) do
    if mc.is_array(gradient) then
      assert.same(arguments[position].shape, gradient.shape)
      local on_host = gradient:to("cpu")
      for n, direction in ipairs(directions(gradient)) do
        local value = direction:to("cpu"):mul_or_zero(on_host):sum():item()
        local expected = difference(loss, arguments, position, direction)
        if not (math.abs(value - expected) <= 2e-6 * (1 + math.abs(expected))) then -- luacheck: ignore 581
          error(("direction %d of argument %d: the gradient is %s, not %s"):format(n, position, value, expected), 2)
        end
      end
    end
  end
end

-- The same, and then for the gradient of the gradient. Squaring makes the second derivative reach linear functions.
function gradients.check_twice(f, ...)
  gradients.check(f, ...)
  local first = mc.grad(function(...) return gradients.weighted(f)(...) ^ 2 / 10 end)
  gradients.check(function(...)
    local arrays = {}
    for _, gradient in pairs({ first(...) }) do arrays[#arrays + 1] = mc.is_array(gradient) and gradient or nil end
    return unpack(arrays)
  end, ...)
end

return gradients
