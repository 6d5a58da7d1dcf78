---Kernels: Lua functions that run compiled, once for each position of a launch.
local check = require "mooncube.core.check"
local errors = require "mooncube.core.errors"
local native = require "mooncube.core.native"

local C, raise = native.C, errors.raise

local api = {}

---A Lua function that runs on all the CPU's cores, or on a GPU.
---@class mc.Kernel
---@field package fn function
---@field package operation string
---@field package options mc.kernel.Options
---@field package variants mc.kernel.Variant[] the most recently used first
local Kernel = {}

local MOST_VARIANTS = 32

local metatable = {
  __index = function(_, name) return Kernel[name] or errors.unknown("kernel", "method", name, Kernel) end,
  __tostring = function(kernel) return kernel.operation end,
}

---@class mc.KernelOptions
---@field name? string for messages; where the function is defined by default
---@field number? "float32"|"float64" the type of Lua numbers in it; float64 by default
---@field checked? boolean false leaves indices unchecked
---@field fast? boolean allows fused multiply-adds and vector maths, which change the last bits
---@field check_floats? boolean raises at the first result that is not finite
---@field block? integer makes so many neighbours along a launch's last axis a block, whose threads can work together

local OPTIONS = check.names("name", "number", "checked", "fast", "check_floats", "block")
local NUMBERS = { float32 = "float32", float64 = "float64" }

---A kernel from a plain Lua function, which asks `mc.tid()` for its position. It is compiled at its first launch, and
---again only for arrays of other types or ranks.
---@param fn function
---@param options? mc.KernelOptions
---@return mc.Kernel
function api.kernel(fn, options)
  if type(fn) ~= "function" then raise("kernel", "expected a function of your own, got %s", errors.show(fn)) end
  local info = debug.getinfo(fn, "S")
  if errors.is_built_in(info) then raise("kernel", "expected a function of your own, got a built-in one") end
  options = check.options("kernel", options, OPTIONS)
  local name = options.name ~= nil and check.text("kernel", "the name", options.name)
  local block = options.block ~= nil and check.integer("kernel", "block", options.block, 1, C.MC_KERNEL_LARGEST_BLOCK)
  return setmetatable({
    fn = fn,
    operation = name and ('kernel "%s"'):format(name) or ("kernel at %s:%d"):format(info.short_src, info.linedefined),
    variants = {},
    options = {
      number = check.choice("kernel", "number", options.number == nil and "float64" or options.number, NUMBERS),
      checked = options.checked == nil or check.flag("kernel", "checked", options.checked),
      fast = check.flag("kernel", "fast", options.fast),
      check_floats = check.flag("kernel", "check_floats", options.check_floats),
      block = block or nil,
    },
  }, metatable)
end

---@param value any
---@return boolean
local function is_kernel(value) return getmetatable(value) == metatable end

---@param operation string
---@param kernel any
local function check_kernel(operation, kernel)
  if not is_kernel(kernel) then raise(operation, "call it with a colon, as in k:%s(...)", operation) end
end

---@param kernel mc.Kernel
---@param shape any
---@param arguments mc.kernel.List
---@return mc.kernel.Variant
---@return any[] found
local function variant_for(kernel, shape, arguments)
  local variants = kernel.variants
  for n = 1, #variants do
    local found = variants[n]:match(shape, arguments)
    if found then
      if n > 1 then table.insert(variants, 1, table.remove(variants, n)) end
      return variants[1], found
    end
  end
  local variant, found = require("mooncube.kernel.compile").variant(kernel, arguments, shape)
  table.insert(variants, 1, variant)
  variants[MOST_VARIANTS + 1] = nil
  return variant, found
end

---@type fun(variant: mc.kernel.Variant, shape: any, found: any[])
local run = native.differentiable(function(variant, shape, found) variant.program:launch(shape, found) end)

---Runs the function with these arguments at every position of `shape`, on the device of its arrays.
---@param self mc.Kernel
---@param shape mc.Shape one to four extents
---@param ... any
function Kernel.launch(self, shape, ...)
  check_kernel("launch", self)
  local extents = check.shape(self.operation, shape)
  if extents.ndim < 1 or extents.ndim > C.MC_KERNEL_AXES then
    raise(self.operation, "a launch has 1 to %d extents, not %d", C.MC_KERNEL_AXES, extents.ndim)
  end
  local variant, found = variant_for(self, extents, { [0] = self.fn, n = select("#", ...), ... })
  run(variant, extents, found)
end

---The C or CUDA source for these arguments, with every index check that a launch might need. It takes no GPU.
---@param self mc.Kernel
---@param device string
---@param ... any
---@return string
function Kernel.source(self, device, ...)
  check_kernel("source", self)
  if device ~= "cpu" and not check.text("source", "the device", device):find("^cuda:?%d*$") then
    raise("source", 'unknown device %s; the devices are "cpu" and "cuda"', errors.show(device))
  end
  local arguments = { [0] = self.fn, n = select("#", ...), ... }
  local target = device == "cpu" and C.MC_CPU or C.MC_CUDA
  return require("mooncube.kernel.compile").variant(self, arguments, nil, target).program.source.text
end

return { api = api, methods = Kernel, is_kernel = is_kernel, run = run }
