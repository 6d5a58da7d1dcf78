local assert_close = require "spec.support.assert_close"
local devices = require "spec.support.devices"
local fails = require "spec.support.fails"
local gradients = require "spec.support.gradients"
local mc = require "mooncube"

local cases, seed, quat = require("spec.support.numpy_cases").new(), 0, mc.quat

local function noise(...)
  seed = seed + 1
  return mc.random.normal({ ... }, { seed = seed, device = "cpu" })
end

local function einsum(subscripts, ...)
  local names = ("a, b, c, d, e, f, g"):sub(1, 3 * select("#", ...) - 2)
  cases:add(("np.einsum('%s', %s)"):format(subscripts, names), function(...) return mc.einsum(subscripts, ...) end, ...)
end

cases:group("einsum", 1e-13)
for _, case in ipairs({
  { "ij,jk", { 20, 30 }, { 30, 10 } }, { "ba", { 2, 3 } }, { "aB, Bc, cA", { 2, 3 }, { 3, 4 }, { 4, 5 } },
  { "ii", { 4, 4 } }, { "iji->ij", { 3, 2, 3 } }, { "iii->i", { 3, 3, 3 } }, { "ijij", { 2, 3, 2, 3 } },
  { ",i->", {}, { 3 } }, { "", {} }, { "...ij,...jk", { 4, 1, 2, 3 }, { 5, 3, 2 } }, { "i...i", { 3, 2, 4, 3 } },
  { "i...,...->...i", { 2, 3, 1 }, { 4 } }, { "ij,ij->j", { 1, 4 }, { 3, 4 } }, { "ij,jk->ki", { 2, 0 }, { 0, 3 } },
  { "ij,jk", { 0, 2 }, { 2, 3 } }, { "ii->i", { 0, 0 } }, { "ij,ij->", { 1, 2 }, { 0, 2 } },
  { "ab,bc,cd,x,de,ef,fa->x", { 2, 3 }, { 3, 2 }, { 2, 4 }, { 2 }, { 4, 3 }, { 3, 2 }, { 2, 2 } },
}) do
  local operands = {}
  for n = 2, #case do operands[n - 1] = noise(unpack(case[n])) end
  einsum(case[1], unpack(operands))
end
for _, dtype in ipairs({ "int8", "uint64" }) do
  local a = (noise(3, 12, 3) * 1e12):astype("int64"):astype(dtype)
  einsum("ijk,ljm,kni->l", a, a, a)
end

cases:group("random contractions", 1e-13)
local random = require("spec.support.random").new(5)
for _ = 1, 40 do
  local extents, lists, operands, result = { i = 2, j = 3, k = 9, l = 1, m = 4 }, {}, {}, ""
  for n = 1, random:integer(1, 4) do
    local shape, letters = {}, ""
    for axis = 1, random:integer(0, 3) do
      local letter = random:pick({ "i", "j", "k", "l", "m" })
      shape[axis], letters = extents[letter], letters .. letter
      if not result:find(letter) and random:chance(0.3) then result = letter .. result end
    end
    lists[n], operands[n] = letters, noise(unpack(shape))
  end
  einsum(table.concat(lists, ",") .. (random:chance(0.7) and "->" .. result or ""), unpack(operands))
end

cases:group("slogdet and pinv", 1e-11)
for _, n in ipairs({ 0, 1, 3, 8, 40 }) do
  for _, scale in ipairs({ 1, 1e200, 1e-200, 0 }) do
    cases:add("tuple(np.linalg.slogdet(a))", mc.slogdet, noise(4, n, n) * scale)
  end
end
cases:add("tuple(np.linalg.slogdet(a))", mc.slogdet, (noise(3, 3) * 9):astype("int8"))
for _, shape in ipairs({ { 3, 3 }, { 2, 5, 3 }, { 2, 7 }, { 40, 12 }, { 12, 40 }, { 0, 3 }, { 3, 0 }, { 0, 2, 2 } }) do
  cases:add("np.linalg.pinv(a)", mc.pinv, noise(unpack(shape)))
  cases:add("np.linalg.pinv(a, 0.6)", function(a) return a:pinv({ rcond = 0.6 }) end, noise(unpack(shape)))
end
for _, a in ipairs({ noise(6, 2):matmul(noise(2, 4)), noise(20, 3):matmul(noise(3, 30)), noise(2, 3) * 0 }) do
  cases:add("np.linalg.pinv(a, 1e-12)", mc.pinv, a)
end

cases:group("rotations", 1e-14)
for _, order in ipairs({ "xyz", "XYZ", "zyx", "ZYX", "zxz", "YXY", "yz", "Z" }) do
  cases:add(("Rotation.from_euler('%s', a).as_matrix()"):format(order),
    function(a) return quat.to_matrix(quat.from_euler(a, order ~= "xyz" and order or nil)) end, noise(6, #order) * 2)
end
cases:add("(lambda r: (r.as_rotvec(), r.magnitude()))(Rotation.from_quat(a))", function(q)
  local axis, angle = quat.to_axis_angle(q)
  return axis * angle:unsqueeze(-1), angle
end, noise(50, 4))

cases:run()

devices.each(function(device)
  local function array(nested, dtype) return mc.array(nested, { dtype = dtype, device = device }) end
  local function normal(...) return noise(...):to(device) end
  before_each(function() seed = 0 end)

  it("contracts in an order that keeps every array small", function()
    local tall, wide = normal(100000, 2), normal(2, 100000)
    assert_close(tall:matmul(wide:matmul(tall)):matmul(wide:matvec(wide[1])),
      mc.einsum("ab,bc,cd,de,e->a", tall, wide, tall, wide, wide[1]), 1e-11)
  end)

  it("gives einsum a new array, of the type of matmul", function()
    local a = array({ { 1, 2 }, { 3, 4 } }, "float16")
    mc.einsum("ij->ji", a):assign(0)
    assert.same({ "float16", 5 }, { mc.einsum("ii", a).dtype, mc.einsum("ii", a):item() })
    assert.same({ 3, 7 }, mc.einsum("ij,j", a, { 1, 1 }):totable())
    assert.equal("int32", mc.einsum("ij,jk", a:gt(1), a:gt(1)).dtype)
  end)

  it("names the cause of bad input", function()
    local a = normal(2, 3)
    for subscripts, cause in pairs({
      ["ij,jk"] = "for 2 operands, but got 1", i = "do not fit operand 1", ijk = "do not fit operand 1",
      ii = '"i" stands for 2 elements, but for 3', ["ij->k"] = "no operand does", ["ij->ii"] = '"i" twice',
      ["i..j"] = "subscripts are letters", ["i%"] = "subscripts are letters", ["ij->i->j"] = "subscripts are letters",
      ["...j->j"] = "the result needs one too",
    }) do
      fails(cause, mc.einsum, subscripts, a)
    end
    fails("must be a string", mc.einsum, a)
    fails("expected matrices", mc.pinv, a[1])
    fails("{..., n, n}", mc.slogdet, a)
    fails("no letter twice in a row", quat.from_euler, a, "xYz")
    fails('expected shape {..., 2} for "xy"', quat.from_euler, a, "xy")
    fails("the angles go before the order", quat.from_euler, "xyz", a)
  end)

  it("completes the singular vectors, at any rank and as a job", function()
    for _, a in ipairs({ normal(5, 2), normal(3, 2, 7), normal(4, 4), normal(60, 25), normal(6, 3) * 0, normal(3, 0),
      normal(0, 2), array({ { 0, 0 }, { 0, 0 }, { 1, 0 }, { 0, -1 } }), normal(30, 29):astype("float32") }) do
      local m, n = unpack(a.shape, a.ndim - 1)
      local u, s, vt = a:svd({ full = true })
      local tolerance, least = a.dtype == "float32" and 1e-5 or 1e-13, math.min(m, n)
      for side, square in pairs({ [m] = u, [n] = vt }) do
        local identity = mc.eye(side, { device = device }):broadcast(square.shape)
        assert_close(identity, square:matmul(square:transpose()), tolerance)
      end
      assert_close(a, (u:block(1, 1, m, least) * s:unsqueeze(-2)):matmul(vt:block(1, 1, least, n)), tolerance)
      assert_close(u, (a:svd({ full = true, async = true }):wait()), tolerance)
      assert_close(a:pinv(), a:pinv({ async = true }):wait(), tolerance * 100)
    end
  end)

  it("gives NaN only for the matrix that holds one, and an axis for no turn", function()
    for _, n in ipairs({ 2, 12 }) do
      local sign, logarithm = mc.stack({ mc.eye(n), mc.eye(n) * mc.nan }):to(device):slogdet()
      assert.same({ 1, 0 }, { sign[1], logarithm[1] })
      assert.is_true(sign[2] ~= sign[2] and logarithm[2] ~= logarithm[2])
    end
    local none = quat.identity({ dtype = "float32", device = device })
    local axis, angle = quat.to_axis_angle(none)
    assert.same({ { 0, 0, 0, 1 }, "float32" }, { none:totable(), none.dtype })
    assert.same({ { 1, 0, 0 }, 0 }, { axis:totable(), angle:item() })
    assert_close(quat.from_axis_angle({ 0, 0, 1 }, 2), quat.from_euler(array(2), "z"), 1e-15)
  end)

  it("has gradients", function()
    local check = gradients.check_twice
    check(function(a, b, c) return mc.einsum("iij,...jk,kl->l...i", a, b, c) end, normal(2, 2, 3), normal(2, 3, 2),
      normal(2, 2))
    check(mc.pinv, normal(4, 2))
    check(mc.pinv, normal(2, 3))
    gradients.check(mc.slogdet, normal(9, 9))
    gradients.check(function(a, b) return a:matmul(b):pinv() end, normal(4, 2), normal(2, 3))
    gradients.check(function(a) return a:svd({ full = true }) end, normal(4, 3))
    gradients.check(function(a) return a:svd({ full = true }) end, normal(2, 5))
    check(function(angles) return quat.from_euler(angles, "ZXZ") end, normal(2, 3))
    check(quat.to_axis_angle, array({ 0.3, -0.2, 0.5, -0.7 }))
    assert.is_true(mc.grad(function(a) return (select(2, a:slogdet())) end)(normal(2, 2) * 0):isnan():all())
  end)

  it("has the gradient of a rotation vector at no turn, and refuses that of the angle", function()
    local none = quat.identity({ device = device })
    assert_close(array({ 2, 4, 6, 0 }), mc.grad(function(q)
      local axis, angle = quat.to_axis_angle(q)
      return (axis * angle):dot({ 1, 2, 3 })
    end)(none), 1e-6)
    fails("no turn at all", mc.grad(function(q) return (select(2, quat.to_axis_angle(q))) end), none)
  end)
end)
