-- Pairs of a Python expression in a, b, c... and a Lua function, which must agree on each device and on strided views.
local ask_python = require "spec.support.ask_python"
local assert = require "luassert"
local busted = require "busted"
local devices = require "spec.support.devices"
local mc = require "mooncube"

local Cases = {}
Cases.__index = Cases

function Cases.new() return setmetatable({ given = {}, groups = {}, count = 0 }, Cases) end

-- The cases that follow make one test. Floats may be off by `tolerance` times the largest finite one.
function Cases:group(name, tolerance) self.groups[#self.groups + 1] = { name = name, tolerance = tolerance or 0 } end

function Cases:add(text, fn, ...)
  self.count = self.count + 1
  self.given["text_" .. self.count] = mc.from_string(text, { #text }, { dtype = "uint8", device = "cpu" })
  for n, a in ipairs({ ... }) do self.given[("abcdefg"):sub(n, n) .. "_" .. self.count] = a end
  table.insert(self.groups[#self.groups], { number = self.count, text = text, fn = fn, operands = { ... } })
end

-- With its axes in reverse order in memory, backwards, and with gaps.
local function strided(a)
  local shape, order, ranges = {}, {}, {}
  for axis, extent in ipairs(a.shape) do
    order[axis], ranges[axis] = a.ndim + 1 - axis, { -1, 1, axis == 1 and -2 or -1 }
    shape[a.ndim + 1 - axis] = axis == 1 and 2 * extent or extent
  end
  return mc.empty(shape, { dtype = a.dtype, device = a.device }):permute(order):slice(unpack(ranges)):assign(a)
end

local function compare(expected, got, tolerance, what)
  assert.same({ expected.dtype, expected.shape }, { got.dtype, got.shape }, what)
  got = got:to("cpu")
  local agrees = expected:eq(got):logical_or(expected:isnan():logical_and(got:isnan()))
  if expected.size > 0 and expected.dtype:find("float") then
    local scale = expected:isfinite():where(expected, 0):abs():max():item()
    agrees = agrees:logical_or((got:astype("float64") - expected):abs():le(tolerance * scale))
  end
  if not agrees:all() then error(("%s\nexpected %s\ngot %s"):format(what, tostring(expected), tostring(got))) end
end

local function check(answers, case, tolerance, device)
  for _, lay_out in ipairs({ mc.eval, strided }) do
    local operands = {}
    for n, a in ipairs(case.operands) do operands[n] = lay_out(a:to(device)) end
    local results = { case.fn(unpack(operands)) }
    assert.is_nil(answers[case.number .. "_" .. #results + 1], case.text)
    for n, got in ipairs(results) do
      local what = ("result %d of %s, for %s"):format(n, case.text, tostring(operands[1]):match("[^\n]*"))
      assert.equal(operands[1].device, got.device)
      compare(answers[case.number .. "_" .. n], got, tolerance, what)
    end
  end
end

function Cases:run()
  local answers = ask_python("evaluate_cases.py", self.given)
  devices.each(function(device)
    for _, group in ipairs(self.groups) do
      busted.it("agrees with NumPy and SciPy on " .. group.name, function()
        if not answers then return busted.pending("needs the Python modules numpy and scipy") end
        for _, case in ipairs(group) do check(answers, case, group.tolerance, device) end
      end)
    end
  end)
end

return Cases
