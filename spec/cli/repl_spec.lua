local C = require("mooncube.core.native").C
local ffi = require "ffi"
local files = require "spec.support.files"
local open_terminal = require "spec.support.hosts.terminal"
local process = require "spec.support.process"

local function has(text, part) assert(text:find(part, 1, true), ("no %q in %q"):format(part, text)) end

local function has_editor()
  for index = 0, math.huge do
    local part = C.mc_optional_feature(index)
    if ffi.string(part.package) == "libedit-dev" then return part.present end
  end
end

describe("mooncube repl", function()
  local folder, terminal

  before_each(function() folder = files.temp_dir() end)
  after_each(function()
    if terminal then terminal:close() end
    terminal = nil
    files.clean_up()
  end)

  local function piped(text)
    files.write(folder .. "/input", text)
    return process.run("bin/mooncube repl <" .. process.quote(folder .. "/input"))
  end

  describe("on a pipe", function()
    it("prints results and nothing else", function()
      local result = piped('1 +\r\n2\r\n_ * 2\n=nil, "a\\n"\n\nfor i = 1, 2 do\nprint(i)\nend\n'
        .. 'mc.ones({3}):sum():item()')
      assert.same({ 0, '3\n6\nnil\t"a\\n"\n1\n2\n3\n' }, { result.status, result.output })
    end)

    it("keeps top-level locals, and keeps them from the library", function()
      local result = piped([==[
local n, none = 1 local type = "ct"; local unset; local s = "local x" -- local y
local function bump() local step = 2; n = n + step; return step end
do local hidden = 1 end
bump()
unset = 4
local n = n * 10
n, none, type, s, unset, hidden, step, _G.n, _G.unset, mc.ones({2}).size
local print
print
]==])
      assert.equal('2\n30\tnil\t"ct"\t"local x"\t4\tnil\tnil\tnil\tnil\t2\nnil\n', result.output)
    end)

    it("bounds tables, cycles and strings", function()
      assert.equal('{ 1, { 2 }, ["a b"] = true, me = <cycle> }\n',
        piped('t = { 1, { 2 }, ["a b"] = true }; t.me = t\nt').output)
      local output = piped([[
t = {} for i = 1, 1e5 do t[i] = i end
t
for _ = 1, 9 do local up = {} for i = 1, 100 do up[i] = t end t = up end
t
("x"):rep(1e6)]]).output
      has(output, "(99900 more)")
      has(output, "(1000000 bytes)")
      assert.is_true(#output < 40000)
    end)

    it("blames the right symbol in an expression", function()
      local result = piped("mc.ones({3}) * 2)\nx == 1 ]\nx = 1 }")
      assert.same({ ")", "]", "}" }, { result.stderr:match("'(.)'\n.*'(.)'\n.*'(.)'\n$") })
    end)

    it("reports errors in a line each, goes on, and ends with status 1", function()
      local result = piped('error("no")\nx = = 1\nmc.zeros({1}):sun()\nerror({ code = 3 })\n"ok"\nif x then')
      assert.same({ 1, '"ok"\n' }, { result.status, result.stdout })
      assert.equal([[
error: no
error: unexpected symbol near '='
error: array: unknown method or field "sun"; did you mean "sin"?
error: { code = 3 }
error: input:2: 'end' expected (to close 'if' at line 1) near '<eof>'
]], result.stderr)
    end)
  end)

  local function start(redirection)
    if terminal then terminal:close() end
    terminal = open_terminal(("export MOONCUBE_HISTORY=%s; exec bin/mooncube repl %s"):format(
      process.quote(folder .. "/history"), redirection or ""))
    terminal:expect("> ")
  end

  local function answers(keys, answer)
    terminal:type(keys .. "\r")
    terminal:expect("\n" .. answer .. "\n> ")
  end

  it("reads plain lines where it cannot edit", function()
    start(">" .. process.quote(folder .. "/output"))
    terminal:type("6 * 7\r")
    terminal:expect("\n> ")
    terminal:type("\4")
    assert.equal(0, terminal:status())
    has(files.read(folder .. "/output"), "\n42\n")
  end)

  it("returns to the prompt after Ctrl-C, with nothing lost", function()
    start()
    answers("local kept = mc.arange(1, 4) * 2; x = mc.linspace(0, 1, 2^22):eval(); return 0", "0")
    for _, endless in ipairs({
      "while true do end",
      "while true do pcall(function() while true do end end) end",
      "coroutine.wrap(function() for _ = 1, math.huge do end end)()",
      "return mc.sin(x:unsqueeze(2) + x):sum():item()",
    }) do
      terminal:type("print(6 * 7) " .. endless .. "\r")
      terminal:expect("\n42\n")
      terminal:type("\3")
      terminal:expect("interrupted\n> ")
      answers("kept:sum():item()", "20")
    end
  end)

  it("survives Ctrl-C whenever the library's code returns after it", function()
    local result = process.lua([[
      local ctrl_c, ffi = require "mooncube.repl.ctrl_c", require "ffi"
      ffi.cdef "int raise(int)"
      ctrl_c.install()
      local name = debug.getinfo(require("mooncube").help, "S").source
      for steps = ctrl_c.GRACE - 16, ctrl_c.GRACE do
        local call = load("require('ffi').C.raise(2) for _ = 1, " .. steps .. " do end", name)
        assert(select(2, ctrl_c.run(call, tostring)))
      end]])
    assert.same({ 0, "" }, { result.status, result.output })
  end)

  describe("with the line editor", function()
    local it = has_editor() and it or pending

    it("takes several lines, drops them at Ctrl-C, and leaves at Ctrl-D", function()
      start()
      terminal:type("function f(x)\r")
      terminal:expect("\n>> ")
      answers("\treturn x + 1 end return f(1)", "2")
      terminal:type("f = {\r")
      terminal:expect("\n>> ")
      terminal:type("1,\3")
      terminal:expect("\n> ")
      answers('f(4)\1#"é" + ', "7")
      terminal:type("\4")
      assert.equal(0, terminal:status())
    end)

    it("recalls whole entries, also in the next run", function()
      start()
      terminal:type("100 +\r")
      terminal:expect("\n>> ")
      answers("11", "111")
      answers("2 * 111", "222")
      answers("\27[A", "222")
      start()
      answers("\27[A\27[A", "111")
    end)

    it("completes names, methods and fields", function()
      start()
      answers("local ball = mc.marching_c\t(mc.ones({2, 2, 2}), 0.5, { closed = true }) return 0", "0")
      answers("bal\t:is_cl\t()", "true")
      answers("ball.vert\t.dty\t", '"float32"')
      answers("scan = mc.volume(mc.random.unif\t({2, 3, 4})) return scan.data.ndim", "3")
      answers("1 .. tostri\t(scan.spaci\t[1])", '"11"')
      terminal:type("scan.data:argm\t")
      terminal:expect("argmax  argmin\n> scan.data:argm")
    end)

    it("completes file names inside strings", function()
      process.check({ "mkdir", folder .. "/my [scans]" })
      files.write(folder .. "/my [scans]/it's.txt", "found")
      start()
      answers("io.open('" .. folder .. "/my\t\t'):read()", '"found"')
    end)
  end)

  it("leaves plain luajit -i working", function()
    terminal = open_terminal("exec " .. process.quote(process.luajit) .. [[ -e 'mc = require "mooncube"' -i]])
    terminal:expect("> ")
    answers("=mc.ones({5}):sum():item()", "5")
    terminal:type('mc.help("sum")\r')
    terminal:expect("mc.sum(a, axis, options)")
  end)
end)
