---Every kind of statement in the intermediate form, with what the passes need to know about it.

---@class mc.kernel.Kind
---@field has_effect? boolean whether it stays even if nothing uses it
---@field reads? boolean whether it only looks at its `array`
---@field writes? boolean whether it changes its `array`
---@field may_end_thread? boolean
---@field is_pure? boolean whether its result follows from its arguments alone, so that it can be computed again
---@field is_arithmetic? boolean whether it is an operation or a conversion, which passes can follow to its arguments
---@field is_transient? boolean whether a later round of a loop loses its result, which a gradient must then keep
---@field has_results? boolean whether it is no value itself, but others pick from what it gives
---@field is_maskable? boolean whether a vector lane can run it with no branch
---@field is_costly? boolean
---@field is_collective? boolean whether all threads of a block must run it together
---@field takes_any_type? boolean whether its arguments, but for indices, can be of any type

---@type table<string, mc.kernel.Kind>
local kinds = {
  -- Values that stand in no region.
  constant = {}, word = {}, tid = {}, position = {}, lane = {}, iteration = {},

  apply = { is_pure = true, is_arithmetic = true }, -- `name`, a row of the operation table, on `args`
  call = { is_pure = true }, -- `name`, a C function, on `args`
  -- `args[1]`, by way of the array type `through` if there is one
  cast = { is_pure = true, is_arithmetic = true, is_maskable = true, takes_any_type = true },
  routine = { is_pure = true, has_results = true, is_costly = true }, -- a matrix routine on the elements `args`
  part = { is_pure = true }, -- element `index` of the `output` of the routine `args[1]`
  solved = { is_pure = true }, -- whether that routine found its matrix regular
  with_slope = { is_pure = true, is_maskable = true }, -- `args[1]`, whose gradient goes to `args[2]` instead

  -- An intrinsic's `definition` and `variant`, on `words` arguments for its context and then its operands.
  intrinsic = { is_pure = true, has_results = true },
  result = { is_pure = true }, -- number `index`, from 0, of the intrinsic `args[1]`
  address = { is_pure = true, reads = true }, -- of `array`, for a context; with an `axis`, its stride
  start = {}, -- the same as an intrinsic, for an iterator, which it puts in its `cursor`
  advance = { is_transient = true }, -- whether the `cursor` has another item
  item = { is_transient = true }, -- as a result, of the advance `args[1]`

  -- Of `array` at `rank` indices from 0, which come first in `args`.
  load = { reads = true },
  store = { has_effect = true, writes = true, takes_any_type = true },
  atomic = { has_effect = true, writes = true, is_costly = true },
  claim = { has_effect = true, writes = true }, -- whether the thread may use the element whose mark is there

  -- collectives.lua describes these.
  barrier = { is_collective = true, has_effect = true },
  clear = { is_collective = true, has_effect = true, writes = true },
  scan = { is_collective = true, is_transient = true, is_costly = true },
  rank = { is_collective = true, is_transient = true, is_costly = true },
  exchange = { is_collective = true, is_transient = true },
  mark = {}, -- whether the thread may use an element of a shared `array` in this `way`

  get = { is_transient = true }, set = {}, -- of `variable` at the index `args[1]`, from 0
  push = {}, pop = {}, -- of the thread's tape; a pop keeps its `partner`

  -- They report `args` to the host. A check does so, and ends the thread, unless `args[1]`.
  print = { has_effect = true, takes_any_type = true },
  check = { has_effect = true, may_end_thread = true, takes_any_type = true },

  ["if"] = { is_maskable = true }, -- `body` if `args[1]`, else `otherwise`
  block = { is_maskable = true }, -- `body`, which an exit whose `target` it is leaves
  exit = { is_maskable = true },
  loop = {}, -- `body`, again and again
  phase = {}, -- as a block, in each thread on its own
}

return setmetatable(kinds, {
  __index = function(_, op) error(("%s is no kind of statement; add it to kinds.lua"):format(op), 0) end,
})
