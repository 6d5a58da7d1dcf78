-- What lazy evaluation costs, and that long programs need no `eval`.
local cost_of = require "spec.support.cost"
local devices = require "spec.support.devices"
local mc = require "mooncube"

local function at_most(limit, value) assert(value <= limit, ("%.0f is more than %.0f"):format(value, limit)) end

devices.each(function(device)
  local function stored(shape, value, dtype) return mc.full(shape, value, { dtype = dtype, device = device }):eval() end

  describe("a chain with casts, broadcasts and views", function()
    local a, row, b
    setup(function()
      a, row, b = stored({ 500, 800 }, 3, "uint8"), stored({ 800 }, 2), stored({ 800, 500 }, 5, "int16")
    end)
    local function chain()
      return mc.where(a:gt(1), (a * row + b:transpose():flip(1)):astype("float32"), 0):abs() - 1
    end

    it("costs nothing until it is read", function()
      assert.same({ launches = 0, compilations = 0, bytes = 0 }, (cost_of(chain)))
    end)

    it("is one launch that stores only its result", function()
      local cost, result = cost_of(function() return chain():eval() end)
      assert.same({ 1, 10 }, { cost.launches, result:get(500, 800) })
      at_most(4 * 400000 * 1.2, cost.bytes)
      assert.equal(0, cost_of(function() result:eval() end).launches)
    end)

    it("is one launch and no temporary with a final reduction", function()
      for _, axes in ipairs({ { 1, 2 }, { 1 }, { 2 } }) do
        local cost, result = cost_of(function() return chain():sum(axes):eval() end)
        assert.same({ 1, 10 * 400000 / result.size }, { cost.launches, result:flatten()[1] })
        at_most(400000, cost.bytes) -- a temporary would take at least a byte an element
      end
    end)
  end)

  it("leaves an expression alone when its input is written", function()
    local x = mc.array({ 1, 2 }, { device = device })
    local r = x + 10
    x[1] = 9
    local s = r * 2
    r[2] = 0
    assert.same({ { 9, 2 }, { 11, 0 }, { 22, 24 } }, { x:totable(), r:totable(), s:totable() })
  end)

  it("updates a matrix row by row without copying it for each row", function()
    local a = stored({ 400, 1000 }, 1)
    collectgarbage("stop") -- so that the temporaries, which look alive until collected, stay
    finally(function() collectgarbage("restart") end)
    local cost = cost_of(function()
      for i = 1, #a do a[i] = a[i] * 2 + 1 end
    end)
    at_most(2.5 * #a, cost.launches)
    at_most(4 * 8 * a.size, cost.bytes)
    assert.same({ 3, 3 }, { a:min():item(), a:max():item() })
  end)

  it("does not keep a large array alive for the sake of a few of its elements", function()
    mc.release_memory()
    local before, kept = mc.stats().live_bytes, {}
    for step = 1, 10 do
      local state = stored({ 200000 }, step)
      kept[step] = { state:slice({ 1, 2000 }):copy(), state:slice({ 1, 10 }) * 2 }
    end
    mc.release_memory()
    at_most(2 * 8 * 200000, mc.stats().live_bytes - before)
    assert.same({ 7, 14 }, { kept[7][1][2000], kept[7][2][10] })
  end)

  it("ends up storing a value that is used again and again", function()
    local value = stored({ 100000 }, 0):exp():sqrt()
    for _ = 1, 20 do assert.equal(100000, value:sum():item()) end
    assert.equal(0, cost_of(function() value:eval() end).launches)
  end)

  it("computes a shared part once, though the paths to it double at every step", function()
    local a = stored({ 100 }, 1)
    for _ = 1, 200 do a = a + a end
    assert.equal(2 ^ 200, a[100])
  end)

  it("does not multiply the work of a repeated stencil", function()
    local a = stored({ 200 }, 1)
    for _ = 1, 60 do a = a:slice({ 2, -1 }) + a:slice({ 1, -2 }) end
    assert.equal(2 ^ 60, a[140])
  end)

  it("keeps memory bounded in a loop that never calls eval", function()
    local size = 50000
    local cost, ends = cost_of(function()
      local u, v = stored({ size }, 0), stored({ size }, 0)
      for _ = 1, 1000 do
        u = u + stored({ size }, 1)
        v = v + u
      end
      return { u[size], v[1] }
    end)
    assert.same({ 1000, 500500 }, ends)
    at_most(8 * size * 1000 / 2, cost.bytes)
  end)

  it("survives a chain of 300,000 additions, dropped or read #slow", function()
    local function chain()
      local a = stored({ 4 }, 0)
      for _ = 1, 300000 do a = a + 1 end
      return a
    end
    chain()
    mc.release_memory()
    assert.equal(300000, chain()[4])
  end)

  it("compiles nothing new when only a number changes", function()
    local a = stored({ 100 }, 2, "float32")
    local function pass(number) assert.equal(100 * (2 * number + 1), (a * number + 1):sum():item()) end
    pass(0.5)
    assert.equal(0, cost_of(function() for number = -20, 20 do pass(number) end end).compilations)
  end)
end)
