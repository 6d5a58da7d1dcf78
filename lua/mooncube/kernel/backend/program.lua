---The intermediate form made ready to launch: its source, its code, and how its arguments are passed.
local check = require "mooncube.core.check"
local create = require "mooncube.array.create"
local emit = require "mooncube.kernel.backend.emit"
local ffi = require "ffi"
local ir = require "mooncube.kernel.ir"
local kinds = require "mooncube.kernel.kinds"
local native = require "mooncube.core.native"
local reports = require "mooncube.kernel.backend.reports"
local runtime = require "mooncube.core.runtime"
local types = require "mooncube.kernel.types"

local C, call = native.C, native.call

---@class mc.kernel.Program
---@field name string of the kernel, as an operation
---@field source mc.kernel.Source
---@field options mc.kernel.Options
---@field written table<mc.kernel.Array, true>
---@field kernel any a C `mc_kernel`
---@field call any a C `mc_kernel_call`
---@field numbers any
---@field arrays any
---@field report? mc.Array
local Program = {}
Program.__index = Program

local ROUNDS, ROUTINE_COST, SHORT, SHORT_BATCH, STACK_BATCH = 100, 20, 200, 4, 8

---A guess at the operations that a thread takes.
---@param region mc.kernel.Region
---@return number
function Program.cost_of(region)
  local cost = 0
  for _, statement in ipairs(region) do
    local inner = Program.cost_of(statement.body or {}) + Program.cost_of(statement.otherwise or {})
    local own = statement.cost or kinds[statement.op].is_costly and ROUTINE_COST * #statement.args or 1
    cost = cost + own + (statement.op == "loop" and ROUNDS * inner or inner)
  end
  return math.min(cost, 2 ^ 40)
end

---@param region mc.kernel.Region
---@return table<mc.kernel.Array, true> written
---@return table<mc.kernel.Array, true> read
function Program.accesses(region)
  local written, read = {}, {}
  ir.walk(region, function(statement)
    if statement.array then (kinds[statement.op].writes and written or read)[statement.array] = true end
  end)
  return written, read
end

---@class mc.kernel.Settings
---@field name string
---@field options mc.kernel.Options
---@field device integer
---@field axes integer
---@field aliased? table<mc.kernel.Array, true> arrays that a write to another may change
---@field unit_axes table<mc.kernel.Array, integer|false> where each array has a stride of 1
---@field is_serial? boolean whether a CPU must finish one thread before it starts the next

---@param region mc.kernel.Region
---@param settings mc.kernel.Settings
---@return mc.kernel.Program
function Program.new(region, settings)
  local written, read = Program.accesses(region)
  local cost, is_constant, aliased = Program.cost_of(region), {}, settings.aliased or {}
  for array in pairs(read) do is_constant[array] = not (written[array] or aliased[array]) or nil end
  local block = settings.options.block
  local batch = cost < SHORT and not block and SHORT_BATCH or 1
  -- In a volume a thread takes a stack of planes, and a taller one reads less of its neighbours twice.
  if batch > 1 and settings.axes >= 3 and cost * STACK_BATCH < SHORT * SHORT_BATCH then batch = STACK_BATCH end
  local source = emit.source(region, {
    options = settings.options, is_gpu = settings.device ~= C.MC_CPU, axes = settings.axes, batch = batch,
    is_independent = not next(aliased) and not settings.is_serial, is_constant = is_constant,
    unit_axes = settings.unit_axes, name = settings.name,
  })
  local numbers, arrays = ffi.new("uint64_t[?]", #source.numbers), ffi.new("mc_kernel_array[?]", #source.arrays)
  for n, array in ipairs(source.arrays) do arrays[n - 1].written = written[array] or not array.input end
  local result_size = source.result and C.mc_dtype_size(check.dtype(settings.name, source.result.access.array.dtype))
  return setmetatable({
    name = settings.name, source = source, options = settings.options, written = written,
    numbers = numbers, arrays = arrays,
    kernel = ffi.new("mc_kernel", {
      device = settings.device, batch = batch, cost = cost, result_size = result_size or 0, block = block or 0,
    }),
    call = ffi.new("mc_kernel_call", {
      number_count = #source.numbers, array_count = #source.arrays, numbers = numbers, arrays = arrays,
    }),
  }, Program)
end

function Program:build()
  local code = ffi.new("void *[1]")
  call(self.name, C.mc_kernel_build, self.source.text, self.kernel.device, self.source.is_fast, code)
  self.kernel.code = code[0]
end

local doubles, integers = ffi.typeof("double *"), ffi.typeof("int64_t *")

---@param shape any a C `mc_shape`
---@param found any[] the value of each input
---@param tape_words? integer that each thread needs
function Program:launch(shape, found, tape_words)
  if self.kernel.code == nil then self:build() end
  local source, report, log = self.source, self.report, nil
  if not report and #source.sites > 0 then
    report = create.full(self.name, reports.shape(source.sites), 0, C.MC_INT64, self.kernel.device)
  end
  for n = 1, #source.numbers do
    local number = source.numbers[n]
    ffi.cast(types.is_float(number.type) and doubles or integers, self.numbers)[n - 1] = found[number.input]
  end
  for n = 1, #source.arrays do
    local array = source.arrays[n]
    if array == reports.LOG then
      local placement = { dtype = "int64", device = runtime.device_name(self.kernel.device) }
      log = create.api.empty(reports.log_shape(source.sites), placement)
    end
    self.arrays[n - 1].array = array.input and found[array.input] or array == reports.LOG and log or report
  end
  self.call.tape_words = (tape_words or 0) + source.kept_words
  self.call.shape, self.report = shape, nil -- a launch that fails may leave the report in any state
  call(self.name, C.mc_kernel_launch, self.kernel, self.call)
  self.report = report
  if report then reports.deliver(self.name, source.sites, report, log, shape, found) end
  if log then log:free() end
end

return Program
