-- The gradients of random functions of arrays. MOONCUBE_SEEDS asks for more of them.
local devices = require "spec.support.devices"
local gradients = require "spec.support.gradients"
local mc = require "mooncube"
local program = require "spec.support.array_programs"

local SEEDS = tonumber(os.getenv("MOONCUBE_SEEDS"))

devices.each(function(device)
  local function arguments(seed)
    local function random(shape, stream) return mc.random.uniform(shape, { seed = stream, device = device }) end
    return random({ 3, 2 }, 2 * seed):transpose(), random({ 5 }, 2 * seed + 1):slice({ -1, 1, -2 })
  end

  local function assert_close(expected, found, tolerance)
    for n = 1, 2 do assert.is_true(mc.allclose(found[n], expected[n], { rtol = tolerance, atol = tolerance })) end
  end

  -- What vjp saw stays as it was, whatever becomes of the arguments and the result.
  local function check_vjp(f, seed)
    local loss, x, y = gradients.weighted(f), arguments(seed)
    local expected, result, back = { mc.grad(loss)(x, y) }, mc.vjp(loss, x, y)
    x:assign(9)
    y:free()
    result:assign(0)
    for _ = 1, 2 do
      local found = { back(1) }
      assert_close(expected, found, 1e-12)
      found[1]:assign(7)
    end
    return expected
  end

  for seed = 1, SEEDS or (device == "cpu" and 12 or 2) do
    it("differentiates the random function of seed " .. seed .. " twice", function()
      gradients.check_twice(program(seed), arguments(seed))
      local narrowed = mc.grad(gradients.weighted(program(seed, false, "float32")))
      assert_close(check_vjp(program(seed), seed), { narrowed(arguments(seed)) }, 1e-4)
    end)
  end

  for seed = 1, SEEDS or 4 do
    it("differentiates the random function of seed " .. seed .. " with kernels #slow", function()
      gradients.check(program(seed, true), arguments(seed))
      check_vjp(program(seed, true), seed)
    end)
  end
end)
