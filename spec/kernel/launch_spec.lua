-- Which threads a launch runs, and on what.
local devices = require "spec.support.devices"
local mc = require "mooncube"

devices.each(function(device)
  local function zeros(shape, dtype) return mc.zeros(shape, { dtype = dtype, device = device }) end
  local function count_up(last) return mc.arange(1, last, 1, { dtype = "float64", device = device }) end

  it("runs every position once, in one to four dimensions", function()
    local mark = mc.kernel(function(seen, shape)
      local position = 0
      for axis, coordinate in ipairs({ mc.tid() }) do position = position * shape[axis] + coordinate - 1 end
      mc.atomic_add(seen, position + 1, 1)
    end)
    for _, shape in ipairs({
      { 1 }, { 1023 }, { 300001 }, { 1, 1 }, { 3, 70001 }, { 70001, 3 }, { 33, 1, 129 }, { 50, 51, 17 },
      { 2, 3, 5, 7 }, { 9, 10, 11, 260 }, { 4000, 2, 2, 1 }, { 19, 5, 131 }, { 3, 18, 7, 70 },
    }) do
      local seen = zeros(shape, "int32"):flatten():copy()
      mark:launch(shape, seen, shape)
      assert.is_true(seen:eq(1):all(), table.concat(shape, " x "))
    end
  end)

  it("gives every thread of more than 2^31 its own tid #slow", function()
    local count, step = 2 ^ 32 + 2 ^ 20 + 5, 2 ^ 20
    local found = zeros({ 4098 }, "int64")
    mc.kernel(function()
      local i = mc.tid()
      if i % 1048576 == 5 then mc.atomic_add(found, (i - 5) / 1048576 + 1, i) end
    end):launch({ count })
    assert.is_true(found:eq(mc.arange(5, count, step, { dtype = "int64", device = device })):all())
  end)

  it("fills large outputs exactly where the indices say, and nothing beside them", function()
    local fill = mc.kernel(function(out, skipped)
      local i, j = mc.tid()
      out[i + 1][2][j + 3] = (i * 7 + j) % 251 + skipped
    end)
    for _, case in ipairs({ { "uint8", 4099, 4100 }, { "float32", 3, 1400001 }, { "float64", 70001, 37 } }) do
      local dtype, rows, columns = unpack(case)
      local out = zeros({ rows + 2, 2, columns + 5 }, dtype)
      fill:launch({ rows, columns }, out, 1)
      local expected = (count_up(rows):unsqueeze(2) * 7 + count_up(columns)) % 251 + 1
      assert.is_true(out:slice({ 2, rows + 1 }, 2, { 4, columns + 3 }):eq(expected):all(), dtype)
      assert.equal(rows * columns, out:ne(0):sum():item())
    end
  end)

  it("leaves the elements of a large output that threads skip", function()
    local out = mc.ones({ 2 ^ 21 }, { device = device })
    mc.kernel(function()
      local i = mc.tid()
      if i % 2 == 0 then return end
      out[i] = 3
    end):launch(#out)
    assert.equal(2 ^ 22, out:sum():item())
    local failing = mc.kernel(function()
      local i = mc.tid()
      mc.expect_neq(i, #out)
      out[i] = 5
    end)
    assert.has_error(function()
      failing:launch(#out)
      mc.synchronize()
    end)
    assert.same({ 5 * (#out - 1) + 1, 1 }, { out:sum():item(), out[#out] })
  end)

  it("runs nothing for an empty launch, and refuses other shapes that it cannot run", function()
    local x = zeros({ 3 })
    local fill = mc.kernel(function() x[1] = 1 end, { name = "fill" })
    fill:launch({ 4, 0 })
    assert.same({ 0, 0, 0 }, x:totable())
    assert.error_matches(function() fill:launch({}) end, 'kernel "fill": a launch has 1 to 4 extents, not 0')
    assert.error_matches(function() fill:launch({ 1, 1, 1, 1, 1 }) end, "1 to 4 extents, not 5")
    assert.error_matches(function() fill:launch({ -1 }) end, "an extent must be at least 0")
    assert.error_matches(function() fill:launch({ 2 ^ 40, 2 ^ 40 }) end, 'kernel "fill"')
    assert.error_matches(function() fill.launch({ 1 }) end, "with a colon")
  end)

  local copy = mc.kernel(function(from, to)
    local i, j = mc.tid()
    to[i][j] = from[i][j + 1]
  end)

  it("takes views of any layout, and lazy arrays", function()
    local base = count_up(6 * 7):reshape({ 6, 7 })
    local row = count_up(7):broadcast({ 6, 7 })
    local stepped = base:slice({ 1, 6, 2 }, { 7, 1, -2 })
    for _, from in ipairs({ base, base:transpose(), base:flip(), stepped, row, base * 2 }) do
      local expected = from:slice({}, { 2, -1 })
      for _, to in ipairs({ zeros(expected.shape), zeros(expected:transpose().shape):transpose() }) do
        copy:launch(to.shape, from, to)
        assert.same(expected:totable(), to:totable())
      end
    end
  end)

  it("checks again when a launch outgrows the arrays that its code was made for", function()
    local from, to = count_up(12):reshape({ 3, 4 }), zeros({ 3, 3 })
    local function launch(shape)
      copy:launch(shape, from, to)
      mc.synchronize()
    end
    launch({ 3, 3 })
    assert.error_matches(function() launch({ 4, 3 }) end, "index 4 is out of range, on axis 1")
    assert.error_matches(function() launch({ 3, 4 }) end, "index 5 is out of range, on axis 2")
    launch({ 2, 2 })
    from = from:slice({}, { 1, 3 })
    assert.error_matches(function() launch({ 3, 3 }) end, "index 4 is out of range, on axis 2")
  end)

  it("leaves earlier expressions as they were", function()
    local x = count_up(3)
    local earlier, view = x + 10, x:flip()
    mc.kernel(function() x[mc.tid()] = 0 end):launch({ 3 })
    assert.same({ 11, 12, 13 }, earlier:totable())
    assert.same({ 0, 0, 0 }, view:totable())
  end)

  it("lets a thread see its own write through another view", function()
    local relay = mc.kernel(function(a, b, out)
      local i = mc.tid()
      local before = b[i]
      a[i] = 7
      out[i] = 10 * before + b[i]
    end)
    local x, out = count_up(2), zeros({ 2 })
    relay:launch({ 2 }, count_up(2), x, out)
    assert.same({ 11, 22 }, out:totable())
    relay:launch({ 2 }, x:slice({}), x, out)
    assert.same({ 17, 27 }, out:totable())
  end)

  it("refuses freed arrays, and more arguments than fit", function()
    local x = zeros({ 2, 2 })
    x:free()
    assert.error_matches(function() copy:launch({ 1, 1 }, x, zeros({ 2, 2 })) end, "freed")
    local many, out = {}, zeros({ 1 })
    for n = 1, 200 do many[n] = zeros({ 1 }) end
    local total = mc.kernel(function()
      for _, a in ipairs(many) do out[1] = out[1] + a[1] end
    end)
    assert.error_matches(function() total:launch({ 1 }) end, "words of arguments, and the limit is 480")
  end)

  it("keeps names and strings out of the source", function()
    local text = "*/ #error \"x\" \\\n %n"
    local fn = assert(load("local mc, secret = ... return function(hidden) print(secret, hidden[2]) end", "=" .. text))
    local source = mc.kernel(fn(mc, text), { name = text }):source(device, zeros({ 2 }))
    assert.matches("mc_thread", source)
    for _, word in ipairs({ "#error", "secret", "hidden" }) do assert.is_nil(source:find(word, 1, true)) end
  end)
end)

devices.on_gpu("a launch", function(device)
  it("refuses arrays on two devices", function()
    local kernel = mc.kernel(function(a, b) a[1] = b[1] end)
    assert.error_matches(function() kernel:launch({ 1 }, mc.zeros({ 1 }), mc.zeros({ 1 }, { device = device })) end,
      "different devices")
  end)
end)
