---The gradient of an array that threads read at their coordinates plus constants, as in a stencil. Instead of each
---thread adding to its neighbours' elements, each element asks the threads that read it: so there are no atomics.
local Program = require "mooncube.kernel.backend.program"
local Sweep = require "mooncube.gradient.adjoint.sweep"
local clone = require "mooncube.kernel.clone"
local ffi = require "ffi"
local ir = require "mooncube.kernel.ir"
local scalars = require "mooncube.kernel.scalars"
local tidy = require "mooncube.kernel.analysis.tidy"

local apply, cast, plus = scalars.apply, scalars.cast, scalars.plus

---@class mc.kernel.Gather
---@field variant mc.kernel.Variant
---@field scatter mc.kernel.Sweep the adjoint for this array alone
---@field gradient mc.kernel.Array
---@field along integer[] the array's axis for each of the launch's
---@field shifts integer[][] each distinct shift from a thread's coordinates to an offset along those axes
---@field lows integer[] where the middle starts along each
---@field edge mc.kernel.Sweep for any elements
---@field middle? mc.kernel.Sweep for those whose readers all exist
local Gather = {}
Gather.__index = Gather

local MOST_STATEMENTS, LEAST_MIDDLE = 20000, 2 ^ 16

---@param access mc.kernel.Statement
---@param axes integer of the launch
---@return integer[]? along
---@return integer[] shifts
---@return table<integer, integer> constants the offsets along the array's other axes
local function take_apart(access, axes)
  local along, shifts, constants, count = {}, {}, {}, 0
  for axis = 1, access.rank do
    local base, shift = scalars.without_shift(access.args[axis])
    if base and (base.op ~= "tid" or along[base.axis]) or (not base and shift < 0) then return nil, {}, {} end
    if base then along[base.axis], shifts[base.axis], count = axis, shift, count + 1 else constants[axis] = shift end
  end
  return count == axes and along or nil, shifts, constants
end

---@param list integer[]
---@return string
local function key_of(list) return table.concat(list, " ") end

---One reader's adjoint, for what it would add to the element.
---@param shifts integer[]
---@param element mc.kernel.Integer[] coordinates from 1
---@param total_for fun(constants: table<integer, integer>): mc.kernel.Variable
---@param is_guarded boolean
function Gather:ask(shifts, element, total_for, is_guarded)
  local tids, exists = {}, ir.constant(true)
  for axis, shift in ipairs(shifts) do
    tids[axis] = cast(plus(element[axis], -1 - shift), "int")
    local within = apply("lt", cast(plus(tids[axis], -1), "uint64"), cast(Sweep.word("extent " .. axis), "uint64"))
    if is_guarded then exists = cast(apply("logical_and", exists, within), "bool") end
  end
  local region = clone.region(self.scatter.region)
  tidy.rewrite(region, function(s)
    if s.array ~= self.gradient then return nil end
    local _, own, constants = take_apart(s, #shifts)
    local list, total = {}, total_for(constants)
    if key_of(own) == key_of(shifts) then
      ir.within(list, function() ir.set(total, ir.get(total) + s.args[#s.args]) end)
    end
    return list
  end)
  local body = clone.region(region, tids)
  if is_guarded then ir.add("if", { exists }, { body = body, otherwise = {} }) else ir.block().body = body end
end

---@param tid mc.kernel.Statement
---@param axis integer
---@return mc.kernel.Integer coordinate in a box from which the launch leaves out a run
local function beside_hole(tid, axis)
  local is_beyond = cast(apply("lt", Sweep.word("hole at " .. axis), tid), "int")
  local skipped = scalars.times(is_beyond, Sweep.word("hole " .. axis))
  return plus(plus(tid, Sweep.word("origin " .. axis)), skipped)
end

---@param is_guarded boolean
---@param may_be_fast boolean
---@return mc.kernel.Sweep
function Gather:build(is_guarded, may_be_fast)
  return Sweep.new(self.variant, may_be_fast, function()
    local element, totals, gradient = {}, {}, self.gradient
    for axis in ipairs(self.along) do
      local tid = ir.free_value("tid", "int", { axis = axis })
      element[axis] = is_guarded and beside_hole(tid, axis) or plus(tid, self.lows[axis] - 1)
    end
    local function total_for(constants)
      local offsets = {}
      for axis = 1, #gradient.extents do offsets[axis] = constants[axis] or 0 end
      local key = key_of(offsets)
      if not totals[key] then
        totals[key] = { variable = ir.variable(gradient.dtype --[[@as any]]), constants = constants }
        totals[key].variable.is_shared = true
        totals[#totals + 1] = totals[key]
      end
      return totals[key].variable
    end
    for _, shifts in ipairs(self.shifts) do self:ask(shifts, element, total_for, is_guarded) end
    for _, total in ipairs(totals) do
      local args, fits = {}, ir.constant(true)
      for axis, extent in ipairs(gradient.extents) do
        args[axis] = cast(total.constants[axis] or 0, "int")
        if total.constants[axis] then
          fits = cast(apply("logical_and", fits, apply("lt", args[axis], extent)), "bool")
        end
      end
      for axis, along in ipairs(self.along) do args[along] = cast(plus(element[axis], -1), "int") end
      args[#args + 1] = ir.get(total.variable)
      ir.branch(fits, function() ir.add("store", args, { array = gradient, rank = #args - 1 }) end)
    end
  end)
end

---@param variant mc.kernel.Variant
---@param scatter mc.kernel.Sweep
---@param gradient mc.kernel.Array
---@param may_be_fast boolean
---@return mc.kernel.Gather? nil if the array is read in some other way, or if scattering costs less
function Gather.new(variant, scatter, gradient, may_be_fast)
  local self = setmetatable({
    variant = variant, scatter = scatter, gradient = gradient, shifts = {}, lows = {},
  }, Gather)
  local seen, suits, size = {}, not scatter.has_tape, 0
  ir.walk(scatter.region, function(s)
    size = size + 1
    if s.array ~= gradient then return end
    local along, shifts = take_apart(s, variant.settings.axes)
    self.along = self.along or along
    suits = suits and along ~= nil and key_of(along) == key_of(self.along)
    if suits and not seen[key_of(shifts)] then self.shifts[#self.shifts + 1], seen[key_of(shifts)] = shifts, true end
  end)
  if not suits or #self.shifts == 0 or size * #self.shifts > MOST_STATEMENTS then return nil end
  for axis in ipairs(self.along) do
    self.lows[axis] = 1
    for _, shifts in ipairs(self.shifts) do self.lows[axis] = math.max(self.lows[axis], shifts[axis] + 2) end
  end
  self.middle = self:build(false, may_be_fast)
  if Program.cost_of(self.middle.region) > Program.cost_of(scatter.region) then return nil end
  self.edge = self:build(true, may_be_fast)
  return self
end

---Writes every element along the launch's axes.
---@param shape any that of the kernel's launch
---@param found table<any, any>
function Gather:launch(shape, found)
  local extents, lows, sides, middle = found[self.gradient.input].shape, self.lows, {}, 1
  local box = ffi.new("mc_shape", #self.along) --[[@as any]]
  for axis, along in ipairs(self.along) do
    local count, high = tonumber(shape.extent[axis - 1]), extents[along]
    for _, shifts in ipairs(self.shifts) do high = math.min(high, shifts[axis] + count + 1) end
    sides[axis] = math.max(high - lows[axis] + 1, 0)
    found["extent " .. axis], box.extent[axis - 1] = count, sides[axis]
    middle = middle * sides[axis]
  end
  -- The middle goes first, so that a GPU has work while the host launches the edges.
  if middle >= LEAST_MIDDLE then self.middle:launch(box, found) end

  for axis, along in ipairs(self.along) do
    found["origin " .. axis], found["hole at " .. axis], found["hole " .. axis] = 0, 0, 0
    box.extent[axis - 1] = extents[along]
  end
  if middle < LEAST_MIDDLE then return self.edge:launch(box, found) end
  self.edge:on_arrays(found, function(launch)
    for axis, side in ipairs(sides) do -- both ends of an axis at once, with the middle as a hole between them
      local ends = extents[self.along[axis]] - side
      found["hole at " .. axis], found["hole " .. axis], box.extent[axis - 1] = lows[axis] - 1, side, ends
      if ends > 0 then launch(box) end
      found["origin " .. axis], found["hole " .. axis], box.extent[axis - 1] = lows[axis] - 1, 0, side
    end
  end)
end

return Gather
