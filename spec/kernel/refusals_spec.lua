local devices = require "spec.support.devices"
local mc = require "mooncube"

-- `body` starts on line 2, and has `i`, the float array `a` and the number `x`.
local function kernel_of(body)
  local source = "local mc, outside, count = ... return function(a, x) local i = mc.tid()\n" .. body .. "\nend"
  return mc.kernel(assert(loadstring(source, "=user"))(mc, { 1, { 2 } }, 0))
end

local function translate(body) return kernel_of(body):source("cpu", mc.zeros({ 1000 }), 1.5) end

-- The body, whose last line is at fault, and what the message must say.
local REFUSED = {
  { 'local s = "n" .. i', "cannot concatenate.*no strings.*use numbers" },
  { 'a[i] = "7"', 'cannot store "7".*no strings' },
  { 'a[i] = #("%d"):format(i)', "no strings" },
  { "a[i] = string.byte('a')", "cannot call string.byte.*mc.printf" },
  { "local s = a[i] > 0 and 'up' or 'down'\nprint(s)", 'the variable "s" holds "up" on one path and "down"' },
  { "local function f(n)\nreturn n < 2 and 1 or f(n - 1) end a[i] = f(i)", "recursion; write a loop" },
  { "local g local function f(n) return g(n) end\nfunction g(n) return f(n) end f(1)", "recursion; write a loop" },
  { "local function f(g)\nreturn g(g) end f(f)", "recursion, write a loop" },
  { "for _, v in pairs(a) do x = v end", "pairs takes only a table.*for i = 1, #a do" },
  { "for _, v in ipairs(a) do x = v end", "ipairs takes only a table.*for i = 1, #a do" },
  { "local v = 1 if a[i] > 0 then v = true end\na[i] = v", 'the variable "v" holds .*a variable of its own' },
  { "local v = 1 for _ = 1, i do v = mc.vec(1, 2) end\na[i] = v", 'the variable "v" holds .*a variable of its own' },
  { "local f = a[i] > 0 and math.sin or math.cos\na[i] = f(x)", "depends on a branch.*use it inside each branch" },
  { "total = x", 'assign to the global "total"; make it local' },
  { "count = count + 1", 'assign to "count", which is outside it.*mc.atomic_add' },
  { "outside[1] = x", "cannot change a table from outside it; write to an array" },
  { "a[i] = outside[i]", "not known until the kernel runs.*use an array" },
  { "local t = {}\nfor n = 1, 1000 do t[n] = n end", "not known until the kernel runs.*use an array" },
  { "local t = {} if a[i] > 0 then t[1] = x end\na[i] = #t", "entries .* depends on a branch.*use an array" },
  { "local t = {}\nfor n = 1, i do t[#t + 1] = n end", "entries .* depends on a branch.*use an array" },
  { "local p, q = { 1 }, { 2 } local r = i > 1 and p or q\nr[1] = 5 a[i] = p[1]", "may be the same as another" },
  { "local p, q = { 1 }, { 2 } local r = i > 1 and p or q\na[i] = r == p and 1 or 0", "compare their fields" },
  { "local function f() if i > 1 then return 1, 2 end return 1 end\na[i] = select('#', f())", "return as many" },
  { "a[i] = math.random()", "cannot call math.random; use mc.rand" },
  { "table.remove({ 1 })", "cannot call table.remove; its tables have a fixed form" },
  { "setmetatable(outside, {})", "cannot change a table from outside it" },
  { "local t = {} if i > 1 then setmetatable(t, outside) end\na[i] = t.x", "which metatable .* depends on a branch" },
  { "local t = { { 1 }, { 2 } } local p = t[i]\nt[1][1] = 5 a[i] = p[1]", "may be the same as another" },
  { "local t = { { 1 }, { 2 } }\na[i] = t[i] == t[1] and 1 or 0", "compare their fields" },
  { "a[i] = ({ math.sin, math.cos })[i](x)", "not known until the kernel runs.*use an array" },
  { "a[i] = mc.vec(1, 2).z", "shape {2} has no z" },
  { "a[i] = mc.zeros({ 3, 5 }).x[1]", "shape {3, 5} has no x" },
  { "a[i] = ({ 1 }) + ({ 2 })", "a table with no metamethod" },
  { "pcall(print)", "cannot call pcall.*test for the case with if" },
  { "a[i] = sqrt(x)", 'cannot call .* there is no global "sqrt"' },
  { "a[i] = math.floor()", "math.floor needs more arguments" },
  { "a[i] = (i > 1) + 1", "cannot do arithmetic on a value, which is a boolean" },
  { "a[true] = 1", "an index must be a number" },
  { "if a < 1 then return end", "cannot give one boolean .* use lt" },
  { "while true do x = x + 1 end", "never ends; give it a way to break" },
  { "if i > 1 then goto b end ::a:: x = x + 1 ::b:: if x < 9 then goto a end", "middle of a loop; use while" },
}

describe("a kernel refuses, with the line and what to write instead,", function()
  for _, case in ipairs(REFUSED) do
    local body, message = case[1], case[2]
    it(body:gsub("\n", " "):gsub("#", "the length of "), function()
      local line = body:find("\n") and 3 or 2
      assert.error_matches(function() translate(body) end, ("user:%d: .*%s"):format(line, message))
    end)
  end
end)

devices.each(function(device)
  it("a thread fails, with the line, where Lua would raise", function()
    for body, message in pairs({
      ["local v if i == 1 then v = 2 end\na[i] = v + 1"] = 'the variable "v" is nil',
      ["\nassert(i == 1, 'only one')"] = "only one",
      ["if i == 2 then\nerror('not two') end"] = "not two",
      ["local t = { 5 }\na[i] = t[i] + 1"] = "a table of 1 entries has no index 2",
    }) do
      assert.error_matches(function()
        kernel_of(body):launch({ 2 }, mc.zeros({ 2 }, { device = device }), 0)
        mc.synchronize()
      end, "user:3: " .. message)
    end
  end)
end)

describe("the work of translating", function()
  -- In instructions that the interpreter runs, which unlike time is repeatable.
  local function work(body)
    local thousands = 0
    jit.off()
    jit.flush()
    debug.sethook(function() thousands = thousands + 1 end, "", 1000)
    local ok, problem = pcall(translate, body)
    debug.sethook()
    jit.on()
    assert(ok, problem)
    return thousands
  end

  local function nest(open, close)
    return function(size) return open:rep(size) .. " " .. close:rep(size) end
  end

  for name, case in pairs({
    ["nested loops with sums"] = { 8, nest("local s = 0 for n = 1, #a do ", "s = s + a[n] end a[i] = s ") },
    ["nested loops with vectors, tables and nil"] = { 5, nest(
      "local v, t, o = mc.vec(0, 0), { s = 0 } for n = 1, #a do ",
      "v, t.s, o = v + a[n], t.s + a[n], n end a[i] = v[1] + t.s + (o or 0) "
    ) },
    ["nested branches"] = { 25, nest("if a[i] > x then x = x + 1 ", "else x = x * 2 end a[i] = x ") },
    ["branches in a row"] = { 300, nest("if a[i] > x then x = x + 1 else a[i] = x end ", "") },
    ["early returns"] = { 300, nest("if a[i] > x then return end a[i] = a[i] + x ", "") },
    ["arms of one branch"] = { 300, function(size)
      return "if i == 0 then " .. ("elseif a[i] > x then x = x + 1 "):rep(size) .. "end a[i] = x"
    end },
    ["indices from floor"] = { 100, nest("x = a[math.floor(x)] a[i] = x ", "") },
    ["loops that fill tables"] = { 10, function(size)
      return ("local t = {} for m = 1, %d do t[m] = {} for n = 1, 3 do t[m][n] = x end end"):format(size)
    end },
    ["values that are used twice"] = { 30, function(size)
      return ("i = i + i x = x * x + x "):rep(size) .. "for _ = 1, x do a[i] = 1 end"
    end },
  }) do
    it("grows about as the kernel does, for " .. name, function()
      local size, make = case[1], case[2]
      translate(make(1))
      local ratio = work(make(2 * size)) / work(make(size))
      assert.is_true(ratio < (name:find("nested") and 8 or 2.6), ratio)
    end)
  end

  it("has a limit, for calls that double at each level", function()
    local lines = { "local function f0(y) return y * a[i] end" }
    for n = 1, 40 do lines[n + 1] = ("local function f%d(y) return f%d(f%d(y)) end"):format(n, n - 1, n - 1) end
    local body = table.concat(lines, " ") .. " a[i] = f40(x)"
    assert.error_matches(function() translate(body) end, "user:2: the kernel is too large")
  end)
end)
