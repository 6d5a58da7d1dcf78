-- Blocks of threads in plain Lua. Each thread is a coroutine, which yields at a barrier.
local blocks = {}

local Threads = {}
Threads.__index = Threads

local GROUP = 32

-- Of `values[first]` to `values[last]`, in the manual's order: by halves within a group, then group after group.
local function fold(values, first, last, combine)
  if first == last then return values[first] end
  local count, size = last - first + 1, 1
  while 2 * size < count do size = 2 * size end
  if count > GROUP then size = math.floor((count - 1) / GROUP) * GROUP end
  return combine(fold(values, first, first + size - 1, combine), fold(values, first + size, last, combine))
end

local function as_number(value) return value == true and 1 or value or 0 end
local function add(a, b) return a + b end

-- NaN wins, and -0 is less than 0.
local function extreme(sign)
  return function(a, b)
    if a ~= a or b ~= b then return 0 / 0 end
    local x, y = as_number(a), as_number(b)
    if x == y then x, y = 1 / x, 1 / y end
    if sign * x >= sign * y then return a end
    return b
  end
end

local function zeros(extent, ...)
  local list = {}
  for n = 1, extent do list[n] = ... and zeros(...) or 0 end
  return list
end

function blocks.new(size)
  local self = setmetatable({ size = size }, Threads)
  local function gather(...) return coroutine.yield({ ... }) end
  local function combined(combine, last, value)
    local values = {}
    for lane, given in ipairs(gather(value)) do values[lane] = given[1] end
    return fold(values, 1, last, combine)
  end
  local mc = { barrier = function() gather() end }
  function mc.tid() return self.first + self.lane - 1 end
  function mc.lane() return self.lane end
  function mc.block_dim() return size end
  function mc.shared(shape) return gather(zeros(unpack(type(shape) == "table" and shape or { shape })))[1][1] end
  function mc.atomic_add(list, index, value) list[index] = list[index] + value end
  function mc.block_sum(value) return combined(add, size, as_number(value)) end
  function mc.block_cumsum(value) return combined(add, self.lane, as_number(value)) end
  function mc.block_min(value) return combined(extreme(-1), size, value) end
  function mc.block_max(value) return combined(extreme(1), size, value) end
  function mc.block_sort(...)
    local all, order = gather(...), {}
    for lane = 1, size do order[lane] = lane end
    table.sort(order, function(a, b)
      local x, y = all[a][1], all[b][1]
      if x == y or (x ~= x and y ~= y) then return a < b end
      return x < y or y ~= y
    end)
    return unpack(all[order[self.lane]])
  end
  self.mc = mc
  return self
end

function Threads:launch(fn, count, ...)
  for first = 1, count, self.size do
    local threads, given = {}, nil
    repeat
      local gathered = {}
      for lane = 1, self.size do
        self.first, self.lane = first, lane
        threads[lane] = threads[lane] or coroutine.wrap(fn)
        if given then gathered[lane] = threads[lane](given) else gathered[lane] = threads[lane](...) end
      end
      given = gathered
    until not given[1]
  end
end

return blocks
