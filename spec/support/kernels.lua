-- Seeded random kernels, as Lua source. Each is `function(x, w, out, scale, count)`, launched once for each row of `x`:
--
--     x      (threads, kernels.COLUMNS) float64, of which a thread reads its own row
--     w      (kernels.WEIGHTS) float64, which every thread reads anywhere
--     out    (threads, bodies) float64; each random body stores, and may read, one element of the thread's own row
--     scale  a number, and count a small whole one
--
-- Options: `bodies` (4 by default), and `smooth`, for programs that suit finite differences. Those keep their values
-- moderate, are continuous but for their branches and loop bounds, and also use vectors and matrices. The rest use only
-- exact operations, so that plain Lua gives the same bits. With `block`, so many threads work together.
local Random = require "spec.support.random"
local blocks = require "spec.support.answers.blocks"

local kernels = { COLUMNS = 4, WEIGHTS = 5 }

-- Templates. `$F` is a float, `$I` an integer, `$B` a boolean, `$V` a vector and `$M` a matrix; in lower case they are
-- variables. `$D` is a float from outside, `$K` a fraction, `$N` a small positive integer and `$C` a comparison.
-- `$U` is a whole number of any size.
local BOTH = {
  F = {
    "($F + $F)", "($F - $F)", "($F * $F)", "(- $F)", "($F * $K)", "($N - $F)", "($B and $F or $F)", "($i / 4)",
    "($D * $i)", "math.abs($F)", "math.min($F, $F)", "math.max($F, $F, $F)", "($F) ^ 2", "$t.a", "$t.inner.b",
    "$l[$I % 3 + 1]", "$l[2]", "w[$I % #w + 1]", "$p($F)", "($h($F, $I))", "select(2, $h($F, $I))", "($o or $F)",
    "math.max($h($F, $I))", "total($F, $h($F, $I))", "twice($p, $F)", "scaler($F)($F)", "settings.gain",
    "twice(function(z) return twice($p, z) end, $F)",
  },
  I = {
    "(($I + $I) % 11)", "(($I * $I - $N) % 13 - 4)", "(($I - $I) % -5)", "($B and $I or $I)", "math.min($I, $I)",
    "math.max($I, $N)", "math.abs($I)", "math.floor($I / 2)", "#$l", "x.shape[2]",
  },
  B = {
    "($I $C $I)", "($I == $I)", "($I ~= $N)", "(not $B)", "($B and $B)", "($B or $B)", "($B == $B)", "($o == nil)",
  },
}
local EXACT = {
  F = {
    "($F / $F)", "($F % $K)", "($F % $D)", "math.fmod($F, $N)", "math.floor($F)", "math.ceil($F)", "math.sqrt($F)",
    "($B and math.huge or $F)", "($B and 0 / 0 or $F)", "(math.modf($F))", "select(2, math.modf($F))",
    "w[math.floor(math.max(1, math.min($F, 5)))]", "($U % 1009)", "($U / (math.abs($U) + 1))",
  },
  U = { "($U * $U)", "($U + $U)", "($U - $I)", "(- $U)", "($U % $I)", "math.max($U, $I)", "($B and $U or $I)" },
  I = {
    "(bit.band($I, $I))", "(bit.bxor($I, $I, $N))", "bit.bor($I, $N)", "bit.bnot($I)", "(bit.lshift($I, $I) % 17)",
    "(bit.rshift($I, $I) % 19)", "bit.arshift($I, $I)", "(bit.rol($I, $I) % 23)", "(bit.ror($I, $N) % 7)",
    "(bit.bswap($I) % 9)", "(bit.tobit($I * 1234567891) % 10)", "(bit.bxor($U, $I) % 11)",
  },
  B = { "($F $C $F)", "($F $C $F)", "(not ($F $C $F))", "($F == $F)", "($f ~= $f)", "($F $C math.huge)", "($U $C $U)" },
}
local SMOOTH = {
  F = {
    "($F / (1.5 + ($F) ^ 2))", "math.sin($F)", "math.cos($F)", "math.exp(math.sin($F))", "math.sqrt(1 + ($F) ^ 2)",
    "math.log(2 + math.cos($F))", "math.atan($F)", "(1.5 + math.sin($F)) ^ math.cos($F)", "mc.sigmoid($F)",
    "mc.dot($V, $V)", "$v[$I % 3 + 1]", "$m[2][$I % 3 + 1]", "mc.trace($M)", "mc.sum($V)", "mc.det($m)",
  },
  I = {},
  -- The offset keeps the two sides from being equal but for rounding.
  B = { "($F $C $F + 0.0137)", "($D $C $F + 0.0137)", "(not ($F $C 0.2137))" },
  V = { "($V + $V)", "($V * $F)", "mc.cross($V, $V)", "mc.matvec($M, $V)", "mc.vec($F, $F, $F)", "mc.sin($V)" },
  M = { "($M - $M)", "mc.outer($V, $V)", "mc.matmul($m, $m)", "mc.transpose($M)", "mc.mat({ $V, $V, $V })" },
}
local LEAVES = {
  F = { "$f", "$f", "$f", "$f", "$D", "$D", "$K", "$N", "0" },
  I = { "$i", "$i", "$i", "$N", "0", "count", "(i % 5)" },
  B = { "$b", "$b", "($i $C $i)", "($D $C $K)", "($D $C $K)", "true", "false" },
  U = { "$u", "$u", "$i", "(i * 1000003)", "(count + 2 ^ 31)", "#w" },
  V = { "$v", "$v", "mc.vec($f, $D, $K)", "x[i]:slice({ 1, 3 })" },
  M = { "$m", "mc.outer($v, $v)" },
  D = { "x[i][1]", "x[i][2]", "x[i][3]", "x[i][4]", "w[2]", "scale", "x[i][$i % 4 + 1]" },
  K = { "0.5", "1.25", "(-0.75)", "0.1", "(-1.3)" },
  N = { "1", "2", "3", "5" },
  C = { "<", "<=", ">", ">=" },
}

-- `$G` is a float that is fit to keep, `$W` and `$X` are a vector and a matrix that are, and `$j` is an integer
-- variable that no loop counts with. `@f` declares a variable.
local STATEMENTS = {
  "$f = $G", "$f = $G", "$f = $G", "$j = $I", "$b = $B", "$f, $f = $f, $f", "$j, $f, $j = $I, $G, $j", "$t.a = $G",
  "do local z = $G $t.inner.b = z end", "$t.inner = { b = $G }", "$l[$I % 3 + 1] = $G",
  "$l[1], $l[3] = $l[3], $l[1]", "if $o ~= nil then $f = $o end", "$o = $o or $G",
  "$f, $f = $h($F, $I)", "$o = $G", "$o = nil", "if $o then $f = $o end", "$j = ($j + 1) % 50", "$f = $p($F)",
  "local @f = $G", "local @f, @f = $h($F, $I)", "local @j = $I", "local @b = $B", "local @o", "bump($t, $G)",
  "local @t = { a = $G, inner = { b = $G } }", "local @l = { $G, $G, $G }", "local @t = $t",
}
local EXACT_STATEMENTS = { "$u = $U", "$u = $u * $U + 1", "for k = 1, 25 do $u = $u * k end" }
local SMOOTH_STATEMENTS = {
  "$v = $W", "$m = $X", "$v[$I % 3 + 1] = $G", "$v[2] = $G", "$m[$I % 3 + 1][1] = $G", "$m[2] = $W", "local @v = $W",
}
local LOOPS = {
  "for @i = 1, $I % 4 do", "for @i = $I % 3, 3 do", "for @i = $I % 5, 1, -2 do", "for @i = 1, count do",
  "for @i = 1, 2 do", "for @i = $I % 3, $I % 4, $B and 1 or -1 do", "for @f = 0.25, $I % 3, 0.75 do",
  "for @i = 1, 1.37 + math.min(math.abs($D), 2) do", "for @i, @f in ipairs({ $G, $G }) do",
}

-- What all threads of a block do together. `$S` is a shared array, `$L` another thread's lane, and `$E` a whole number
-- on which they agree.
local TOGETHER = {
  "$f = $H(mc.block_sum($G))", "$f = $H(mc.block_cumsum($G))", "$f = $H(mc.block_max($G) - mc.block_min($G))",
  "$f, $f = mc.block_sort($G + lane / 1024, $G)", "$j = mc.block_cumsum($B) % 50", "$j, $f = mc.block_sort($I, $G)",
  "$S[lane] = $G mc.barrier() $f = $S[$L] mc.barrier()", "$f = neighbour($G)",
  "if $B then $S[lane] = $G end mc.barrier() for k = 1, $E do $f = $H($f + $S[k]) end mc.barrier()",
  "mc.atomic_add(tally, $I % 3 + 1, 1) mc.barrier() $j = tonumber(tally[$I % 3 + 1]) % 50 mc.barrier()",
  "if lane <= #$S / 2 then $S[lane] = $H($S[lane] + $S[#$S + 1 - lane]) end mc.barrier()",
}
-- The opening and the ending of what all threads go through alike.
local AGREED = {
  { "for _ = 1, $E do", "end" }, { "if $E > 1 then", "end" }, { "if $E > 1 and $E < 3 then", "else mc.barrier() end" },
  { "do local k = $E while k > 0 do k = k - 1", "end end" },
  { "for _ = 1, 3 do if mc.block_max($B) == ($E > 1) then break end", "end" },
  { "do local function step() if $E == 1 then return end", "end step() end" },
}
LEAVES.L = { "(lane % #tile + 1)", "(#tile + 1 - lane)", "($I % #tile + 1)", "1" }
LEAVES.E = { "count", "2", "(math.ceil(i / #tile) % 4)", "((i - lane) % 3)", "(mc.block_sum($B) % 4)" }

local BLOCK_PRELUDE = [[
local lane, tile, tally = mc.lane(), mc.shared(mc.block_dim()), mc.shared(3, "int32")
local function neighbour(z)
  local row = mc.shared({ 2, #tile })
  row[2][lane] = z
  mc.barrier()
  return row[2][lane % #tile + 1] + row[1][lane]
end]]

local PRELUDE = [[
local mc = ...
local settings = { gain = 0.625 }
local function twice(f, z) return f(f(z)) end
local function bump(t, z) if z > 0.137 then t.a = z else t.inner.b = z end end
local function scaler(k) return function(z) if z < 0.137 then return z * k end return z + k end end
local function total(...)
  local sum = 0
  for n = 1, select("#", ...) do sum = sum + select(n, ...) end
  return sum
end
return function(x, w, out, scale, count)
local i = mc.tid()]]

local Writer = {}
Writer.__index = Writer

function Writer:name(prefix)
  self.names = self.names + 1
  return prefix .. self.names
end

function Writer:variable(kind)
  local candidates = {}
  for _, name in ipairs(self.scope) do
    local own = name:sub(1, 1)
    if own == kind or (kind == "i" and own == "j") then candidates[#candidates + 1] = name end
  end
  return self.random:pick(candidates)
end

function Writer:expression(kind, depth)
  local kept = ({ G = "F", W = "V", X = "M" })[kind]
  if self.has_blocks then depth = math.min(depth, 1) end -- the time goes to the barriers instead
  if kept then return (self.smooth and "mc.sin(%s)" or "%s"):format(self:expression(kept, depth)) end
  local common, own = BOTH[kind] or {}, (self.smooth and SMOOTH or EXACT)[kind]
  while own and depth > 0 and self.random:chance(0.75) do
    local n = self.random:integer(1, #common + #own)
    local text = self:fill(common[n] or own[n - #common], depth - 1)
    if text then return text end
  end
  return self:fill(self.random:pick(LEAVES[kind]), 0)
end

-- Gives nil if the template needs a kind of variable that is not in scope.
function Writer:fill(template, depth)
  for kind in template:gmatch("%$(%l)") do
    if not self:variable(kind) then return nil end
  end
  local same = { o = self:variable("o") } -- what is tested for nil is what is then used
  return (template:gsub("%$(%a)", function(kind)
    return same[kind] or kind:find("%l") and self:variable(kind) or self:expression(kind, depth)
  end))
end

function Writer:line(template, depth)
  local text = self:fill(template, depth or 2)
  self.lines[#self.lines + 1] = text and text:gsub("@(%l)", function(kind)
    table.insert(self.scope, self:name(kind))
    return self.scope[#self.scope]
  end)
end

function Writer:scoped(write)
  local size = #self.scope
  write()
  for n = #self.scope, size + 1, -1 do self.scope[n] = nil end
end

-- `context` has the ways out: `returns`, a template, and in a loop `label`.
function Writer:block(depth, context)
  self:scoped(function()
    for _ = 1, self.random:integer(1, 3) do self:statement(depth, context) end
  end)
end

function Writer:leave(context)
  local ways = context.label and { "break", "break", "goto " .. context.label, context.returns } or { context.returns }
  self:line(self.random:pick(ways), 1)
end

function Writer:branch(depth, context)
  local arms = self.random:pick({ {}, {}, { "else" }, { "elseif $B then" }, { "elseif $B then", "else" } })
  for n = 0, #arms do
    self:line(arms[n] or "if $B then")
    self:block(depth - 1, context)
    if self.random:chance(0.3) then self:leave(context) end
  end
  self:line("end")
end

function Writer:loop(depth, context)
  local inner, form = { returns = context.returns, label = self:name("continue") }, self.random:integer(1, 6)
  local counter, ending = self:name("i"), "end"
  self:line("do")
  self:scoped(function()
    if form <= 3 then
      self:line(self.random:pick(LOOPS), 1)
    else
      local opening = ({ "while %s < $I %% 4 and ($B or $B) do", "repeat", "while true do" })[form - 3]
      self:line(("local %s = 0 " .. opening .. " %s = %s + 1"):format(counter, counter, counter, counter), 1)
      table.insert(self.scope, counter)
      if form == 5 then ending = ("until %s > 2 or $B"):format(counter) end
      if form == 6 then self:line(("if %s > $I %% 4 then break end"):format(counter), 1) end
    end
    self:line("do")
    self:block(depth - 1, inner)
    if self.random:chance(0.08) then self:leave(inner) end
    self:line(("end ::%s:: %s end"):format(inner.label, ending), 1)
  end)
end

-- A function of a float, or of a float and an integer with two results. It may assign to the variables around it.
function Writer:helper(depth, kind)
  local name, context = self:name(kind), { returns = kind == "p" and "return $G" or "return $G, $G" }
  local outer = self.scope
  -- Calls of calls would multiply the size, and LuaJIT allows only so many upvalues.
  self.scope = {}
  for n, variable in ipairs(outer) do
    local is_seen = variable:find("^[vm]") or n <= 24 and (not variable:find("^[ph]") or self.random:chance(0.3))
    if is_seen then table.insert(self.scope, variable) end
  end
  self:line(("local function %s(%s)"):format(name, kind == "p" and "@f" or "@f, @j"))
  local parameter = self.scope[#self.scope - (kind == "p" and 0 or 1)]
  if self.smooth then
    self:line(("%s = math.sin(%s) local @v, @m = mc.copy($v), mc.copy($m)"):format(parameter, parameter))
    -- Its caller may be holding the vectors around it as operands; assigned on a branch, they could not be written.
    for n = #self.scope - 2, 1, -1 do
      if self.scope[n]:find("^[vm]") then table.remove(self.scope, n) end
    end
  end
  self:block(depth, context)
  self:line(context.returns .. " end", 1)
  self.scope = outer
  table.insert(outer, name)
end

function Writer:statement(depth, context)
  local choice = depth > 0 and self.random:uniform(0, 1) or 1
  if choice < 0.3 then return self:branch(depth, context) end
  if choice < 0.55 then return self:loop(depth, context) end
  if choice < 0.6 then return self:helper(depth - 1, self.random:pick({ "p", "h" })) end
  if choice < 0.64 then return self:line(("out[i][%d] = out[i][%d] * 0.5 + $G"):format(self.column, self.column)) end
  local own = self.smooth and SMOOTH_STATEMENTS or EXACT_STATEMENTS
  self:line(self.random:pick(self.random:chance(self.smooth and 0.3 or 0.15) and own or STATEMENTS))
end

-- A thread can leave its own statements early, but only for their end.
function Writer:together(depth)
  for _ = 1, self.random:integer(2, 3) do
    local choice = self.random:uniform(0, 1)
    if choice < 0.3 and depth > 0 then
      local opening, ending = unpack(self.random:pick(AGREED))
      self:line(opening, 1)
      self:together(depth - 1)
      self:line(ending)
    elseif choice < 0.45 then
      local label = self:name("alone")
      self:line("do do")
      self:branch(self.smooth and 1 or 2, { returns = "goto " .. label })
      self:line(("end ::%s:: end"):format(label))
    else
      self:line((self.random:pick(TOGETHER):gsub("%$S", "tile"):gsub("%$H", self.smooth and "math.sin" or "")), 1)
    end
  end
end

-- Every variable counts towards the result. Those that are not finite count as numbers that tell them apart.
function Writer:body()
  self.scope = {}
  self:line("do local function body()")
  self:line("local @f, @f, @f, @j, @j, @b, @o = x[i][1], x[i][2] * scale, $N, i % 7, 0, x[i][3] > 0.137, nil")
  self:line("local @t, @l = { a = $D, inner = { b = 0 } }, { $D, 1, $K }")
  if self.smooth then
    self:line("local @v = mc.vec($D, $D, $K)")
    self:line("local @m = mc.outer($v, mc.vec($K, $D, 1))")
  else
    self:line("local @u = i * 7919")
  end
  local terms = {}
  for n, name in ipairs(self.scope) do
    local forms = {
      b = "(@ and 1 or 0)", o = "(@ or 0.3)", t = "@.a, @.inner.b", l = "@[1], @[2], @[3]",
      v = "@[1], @[2], @[3]", m = "mc.sum(@), @[2][1]", u = "@ % 1009, bit.tobit(@) % 97",
    }
    terms[n] = (forms[name:sub(1, 1)] or "@"):gsub("@", name)
  end
  self:helper(self.has_blocks and 0 or 1, "p")
  self:helper(self.has_blocks and 0 or 1, "h")
  local context = { returns = "return $G" }
  if self.has_blocks then
    for depth = 1, 2 do self:together(depth) end
    self:loop(1, context)
  else
    for _ = 1, 4 do self:statement(3, context) end
  end
  self:line("local sum = 0.5 for n, z in ipairs({ " .. table.concat(terms, ", ") .. " }) do")
  if not self.smooth then self:line("z = z ~= z and 0.77 or z > 1e9 and 0.55 or z < -1e9 and 0.33 or z") end
  self:line("sum = sum + z / (n + 2) end return sum end")
  self:line(("local result = body() out[i][%d] = out[i][%d] + result end"):format(self.column, self.column))
end

-- The source of a chunk that takes `mc` and gives the kernel's function.
function kernels.source(seed, options)
  options = options or {}
  local writer = setmetatable({ random = Random.new(seed), smooth = options.smooth, names = 0 }, Writer)
  writer.lines, writer.has_blocks = { PRELUDE, options.block and BLOCK_PRELUDE }, options.block ~= nil
  for column = 1, options.bodies or 4 do
    writer.column = column
    writer:body()
  end
  return table.concat(writer.lines, "\n") .. "\nend\n"
end

function kernels.load(source, mc) return assert(loadstring(source, "=generated"))(mc) end

-- Arguments as plain Lua values: x, w, out (zeros), scale and count.
function kernels.arguments(seed, threads, options)
  options = options or {}
  local random, x, w, out = Random.new(seed), {}, {}, {}
  local specials = { 0 / 0, math.huge, -math.huge, 0, -1 / math.huge, 1, -2, 1e300, 5e-324 }
  for i = 1, threads do
    x[i], out[i] = {}, {}
    for column = 1, kernels.COLUMNS do
      x[i][column] = not options.smooth and random:chance(0.15) and random:pick(specials) or random:uniform(-1.5, 1.5)
    end
    for column = 1, options.bodies or 4 do out[i][column] = 0 end
  end
  for n = 1, kernels.WEIGHTS do w[n] = random:uniform(-1.5, 1.5) end
  return x, w, out, random:uniform(0.5, 1.5), random:integer(0, 3)
end

-- What LuaJIT's interpreter makes of a kernel that is not smooth. Its compiler may swap the operands of math.min.
local function run_plainly(source, block, x, w, out, scale, count)
  local threads = blocks.new(block or 1)
  local fn = kernels.load(source, threads.mc)
  jit.off(fn, true)
  x.shape = { #x, kernels.COLUMNS }
  threads:launch(fn, #x, x, w, out, scale, count)
  return out
end

local THREADS = 48

-- Raises unless the kernel of this seed gives the same bits compiled as it does in plain Lua.
function kernels.compare(mc, seed, device, options)
  local source, placed = kernels.source(seed, options), { device = device }
  local block = options and options.block
  local threads = block and 3 * block or THREADS
  local x, w, out, scale, count = kernels.arguments(seed, threads, options)
  local compiled = mc.array(out, placed)
  local kernel = mc.kernel(kernels.load(source, mc), { name = "seed " .. seed, block = block })
  kernel:launch({ threads }, mc.array(x, placed), mc.array(w, placed), compiled, scale, count)
  compiled = compiled:totable()
  for i, row in ipairs(run_plainly(source, block, x, w, out, scale, count)) do
    for body, expected in ipairs(row) do
      local got = compiled[i][body]
      if got ~= expected and (got == got or expected == expected) then
        error(("seed %d, body %d, thread %d: got %.17g, but Lua gives %.17g"):format(seed, body, i, got, expected))
      end
    end
  end
end

return kernels
