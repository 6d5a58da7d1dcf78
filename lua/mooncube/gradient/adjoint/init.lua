---Takes gradients back through one launch of a kernel. Its sweeps are built and compiled when they are first needed.
local Gather = require "mooncube.gradient.adjoint.gather"
local Sweep = require "mooncube.gradient.adjoint.sweep"
local create = require "mooncube.array.create"
local errors = require "mooncube.core.errors"
local find_uses = require "mooncube.gradient.adjoint.uses"
local native = require "mooncube.core.native"
local runtime = require "mooncube.core.runtime"
local sweeps = require "mooncube.gradient.adjoint.sweeps"
local tape = require "mooncube.gradient.tape"

local C = native.C

---@class mc.kernel.Adjoint
---@field variant mc.kernel.Variant
---@field uses mc.kernel.Uses
---@field arrays mc.kernel.Array[]
---@field built table<any, any>
local Adjoint = {}
Adjoint.__index = Adjoint

---@class mc.kernel.Request
---@field shape any of the launch
---@field saved table<any, any> its inputs as they were; sweeps add their own
---@field incoming table<mc.kernel.Array, mc.Array> the gradients of written arrays
---@field carried table<mc.kernel.Array, true> those that are to become the gradients of what the arrays held before
---@field wanted table<mc.kernel.Array, true> arrays that are only read

local MOST_LANES, CROWD, LINE_WORDS = 64, 64, 8

---@param variant mc.kernel.Variant
---@return mc.kernel.Adjoint
function Adjoint.of(variant)
  if not variant.adjoint then
    local uses, arrays = find_uses(variant.region, variant.settings.axes), variant.arrays
    for _, array in ipairs(arrays) do uses[array] = uses[array] or { kinds = {} } end
    variant.adjoint = setmetatable({ variant = variant, uses = uses, arrays = arrays, built = {} }, Adjoint)
  end
  return variant.adjoint
end

---@param format string
---@param ... any
function Adjoint:refuse(format, ...) errors.raise("grad: " .. self.variant.settings.name, format, ...) end

---@param key any
---@param build fun(...: any): any
---@param ... any
---@return any
function Adjoint:once(key, build, ...)
  if self.built[key] == nil then self.built[key] = build(...) or false end
  return self.built[key]
end

---@param array mc.kernel.Array
---@param purpose string
---@param dtype mc.Dtype
---@return mc.kernel.Array
function Adjoint:beside(array, purpose, dtype)
  return self:once(table.concat({ purpose, array.input, dtype }, " "), Sweep.beside, array, purpose, dtype)
end

---@param shape integer[]
---@param dtype mc.Dtype
---@param make? function
---@return mc.Array
function Adjoint:make(shape, dtype, make)
  local device = runtime.device_name(self.variant.settings.device)
  return (make or create.api.zeros)(shape, { dtype = dtype, device = device })
end

---Arrays that the threads store to and read are put back afterwards.
---@param sweep mc.kernel.Sweep
---@param request mc.kernel.Request
---@param tape_words? integer
function Adjoint:launch(sweep, request, tape_words)
  local found = setmetatable({}, { __index = request.saved })
  for _, array in ipairs(self.arrays) do
    if self.uses[array].is_replayed then found[array.input] = tape.snapshot(found[array.input]) end
  end
  sweep:launch(request.shape, found, tape_words)
  for _, scratch in pairs(found) do scratch:free() end
end

---Raises unless the launch keeps to the rules. What the indices do not show is found by running it.
---@param request mc.kernel.Request
function Adjoint:verify(request)
  local owners, key = {}, "owners"
  for _, array in ipairs(self.arrays) do
    local use = self.uses[array]
    local matters = use.is_fatal or request.incoming[array]
    if matters and use.problem then self:refuse("%s", use.problem) end
    if matters and use.kinds.store and not use.is_own then
      owners[array], key = self:beside(array, "owners", "int64"), key .. " " .. array.input
      request.saved[owners[array].input] = self:make(request.saved[array.input].shape, "int64")
    end
  end
  if next(owners) then self:launch(self:once(key, sweeps.owners, self.variant, self.uses, owners), request) end
  for _, marks in pairs(owners) do request.saved[marks.input]:free() end
end

---Values that tie for an atomic minimum or maximum share its gradient, and so does what the element held before.
---@param array mc.kernel.Array
---@param request mc.kernel.Request
---@return mc.kernel.Role
function Adjoint:share_among_ties(array, request)
  local final, ties = self:beside(array, "final", array.dtype), self:beside(array, "ties", "int64")
  local saved, before, incoming = request.saved, request.saved[array.input], request.incoming[array]
  saved[final.input] = before:copy()
  self:launch(self:once(final, sweeps.extremes, self.variant, self.uses, array, final), request)
  local has_stayed = before:eq(saved[final.input])
  saved[ties.input] = has_stayed:astype("int64")
  self:launch(self:once(ties, sweeps.extremes, self.variant, self.uses, array, final, ties), request)
  local gradient = self:beside(array, "gradient", array.dtype)
  saved[gradient.input] = (incoming / saved[ties.input]):astype(array.dtype):eval()
  if request.carried[array] then incoming:assign(has_stayed:where(saved[gradient.input], 0)) end
  return { gradient = gradient, final = final }
end

---Where many threads add to few elements, they add in float64, and to several copies.
---@param array mc.kernel.Array
---@param request mc.kernel.Request
---@param dtype mc.Dtype
---@return mc.kernel.Spread
function Adjoint:spread(array, request, dtype)
  local saved, shape, threads = request.saved, request.saved[array.input].shape, 1
  for axis = 1, request.shape.ndim do threads = threads * tonumber(request.shape.extent[axis - 1]) end
  local is_own, crowd = self.uses[array].is_own, threads / math.max(saved[array.input].size, 1)
  if is_own or crowd < CROWD or #shape == C.MC_MAX_AXES then
    local gradient = self:beside(array, "gradient", dtype)
    saved[gradient.input] = self:make(shape, dtype)
    return { gradient = gradient, is_own = is_own }
  end
  local lanes = self:beside(array, "lanes", "float64")
  local count = math.min(2 ^ math.floor(math.log(crowd / CROWD, 2)), MOST_LANES)
  local gap = saved[array.input].size < LINE_WORDS and LINE_WORDS or 1
  lanes.extents = { count, unpack(array.extents) }
  saved[lanes.input] = self:make({ count * gap, unpack(shape) }, "float64"):slice({ 1, -1, gap })
  -- A CPU's threads take runs of positions, and a GPU's take neighbours.
  local run = self.variant.settings.device == C.MC_CPU and math.floor(math.log(threads / count, 2)) or 0
  saved[lanes.input .. " shift"], saved[lanes.input .. " mask"] = run, count - 1
  return { gradient = self:beside(array, "gradient", "float64"), lanes = lanes }
end

---@param roles table<mc.kernel.Array, mc.kernel.Spread>
---@param may_be_fast boolean
---@return mc.kernel.Sweep
function Adjoint:sweep(roles, may_be_fast)
  local key = { tostring(may_be_fast) }
  for _, array in ipairs(self.arrays) do
    local role = roles[array]
    key[#key + 1] = role and ("%s %s %s"):format(role.clears, role.is_own, role.lanes ~= nil) or "-"
  end
  return self:once(table.concat(key, ","), sweeps.adjoint, self.variant, self.uses, roles, may_be_fast)
end

---@param array mc.kernel.Array
---@param request mc.kernel.Request
---@param dtype mc.Dtype
---@param outputs table<mc.kernel.Array, mc.kernel.Role>
---@param may_be_fast boolean
---@return mc.Array? gradient nil if gathering does not suit
function Adjoint:gather(array, request, dtype, outputs, may_be_fast)
  local gradient = self:beside(array, "gradient", dtype)
  local roles = { [array] = { gradient = gradient } }
  for output, role in pairs(outputs) do roles[output] = { gradient = role.gradient, final = role.final } end
  local scatter = self:sweep(roles, may_be_fast)
  local gather = self:once(scatter, Gather.new, self.variant, scatter, gradient, may_be_fast)
  if not gather then return nil end
  local shape = request.saved[array.input].shape
  request.saved[gradient.input] = self:make(shape, dtype, #shape == #gather.along and create.api.empty or nil)
  gather:launch(request.shape, request.saved)
  return request.saved[gradient.input]
end

---Whether the adjoint changes the gradient of a written array in place, even if that is not carried further.
---@param array mc.kernel.Array
---@return boolean
function Adjoint:needs_scratch(array)
  local use = self.uses[array]
  return use.kinds.store ~= nil and (use.is_replayed or not use.is_once)
end

---@param request mc.kernel.Request
---@return table<mc.kernel.Array, mc.Array> gradients of the wanted arrays
function Adjoint:run(request)
  self:verify(request)
  local outputs, roles, gradients, saved = {}, {}, {}, request.saved
  local may_be_fast, may_gather, has_work = true, not self.variant.settings.options.block, false
  for _, array in ipairs(self.arrays) do
    local use, incoming = self.uses[array], request.incoming[array]
    if incoming and use.extreme then
      outputs[array], may_be_fast = self:share_among_ties(array, request), false
    elseif incoming then
      local clears = use.kinds.store and (request.carried[array] or self:needs_scratch(array))
      outputs[array] = { gradient = self:beside(array, "gradient", array.dtype), clears = clears, is_own = true }
      saved[outputs[array].gradient.input], has_work = incoming, has_work or clears
    end
    roles[array] = outputs[array]
    may_gather = may_gather and not (use.is_replayed or (incoming and self:needs_scratch(array)))
  end
  for _, array in ipairs(self.arrays) do
    local dtype = array.dtype == "float16" and "float32" or array.dtype
    if request.wanted[array] then
      local suits = may_gather and not self.uses[array].is_own
      gradients[array] = suits and self:gather(array, request, dtype, outputs, may_be_fast) or nil
      if not gradients[array] then roles[array], has_work = self:spread(array, request, dtype), true end
    end
  end
  if not has_work then return gradients end

  local sweep, tape_words = self:sweep(roles, may_be_fast), 0
  if sweep.has_tape then
    saved.depth = self:make({}, "int64", function(_, options) return create.api.array(0, options) end)
    self:launch(self:once(sweep.region, sweeps.depth, self.variant, self.uses, sweep), request)
    tape_words = saved.depth:item()
  end
  self:launch(sweep, request, tape_words)
  for array in pairs(request.wanted) do
    local role = roles[array]
    if role then gradients[array] = role.lanes and saved[role.lanes.input]:sum(1) or saved[role.gradient.input] end
  end
  return gradients
end

return Adjoint
