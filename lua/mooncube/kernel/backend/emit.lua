---Writes the intermediate form as source that both a C compiler and NVRTC take. No name or text of the user's is in it.
local Writer = require "mooncube.kernel.backend.writer"
local blocks = require "mooncube.kernel.backend.emit_blocks"
local cut_phases = require "mooncube.kernel.backend.phases"
local find_result = require "mooncube.kernel.backend.result"
local lanes = require "mooncube.kernel.backend.lanes"
local reports = require "mooncube.kernel.backend.reports"
local types = require "mooncube.kernel.types"

local emit = {}

---@class mc.kernel.Target
---@field name string of the kernel, as an operation
---@field options mc.kernel.Options
---@field is_gpu boolean
---@field axes integer
---@field batch integer positions that a GPU thread takes
---@field is_independent boolean whether a row's threads may run in vector lanes
---@field unit_axes table<mc.kernel.Array, integer|false>
---@field is_constant table<mc.kernel.Array, true> arrays that nothing writes during the launch

---@class mc.kernel.Source
---@field text string
---@field numbers { input: integer, type: mc.kernel.Type }[] in the order of their words
---@field arrays mc.kernel.Array[] likewise
---@field sites mc.kernel.Statement[] checks and prints, by the number that their records start with
---@field result? mc.kernel.Result
---@field kept_words integer of each thread's tape that its block takes on a GPU
---@field has_intrinsics boolean
---@field is_fast boolean whether it is to be compiled with fused multiply-adds

local LARGEST_UNROLLED, TOGETHER = 6, 32

---Names the words that the launch passes.
---@param w mc.kernel.Writer
---@return string[] lines
---@return integer words
local function name_arguments(w)
  local lines, words = {}, 0
  local function take(format, ...)
    lines[#lines + 1], words = format:format(...):gsub("@", ("word[%d]"):format(words)), words + 1
  end
  for n, number in ipairs(w.source.numbers) do
    local dtype = types.stored(number.type, "float64")
    take("const %s n%d = mc_%s_of_word(@);", w.c_type(dtype), n, dtype)
  end
  for _, array in ipairs(w.source.arrays) do
    local name, element = w.names[array], w.c_type(array.dtype)
    take("%s *const %s = (%s *)@;", element, name, element)
    for axis = 1, #array.extents do
      take("const int64_t %s_extent%d = (int64_t)@;", name, axis)
      take("const int64_t %s_stride%d = (int64_t)@;", name, axis)
    end
  end
  return lines, words
end

---@param w mc.kernel.Writer
---@param run mc.kernel.Run
---@return string
local function run_address(w, run)
  local indices = {}
  for n, index in ipairs(run.indices) do
    indices[n] = ("(%s%.0fL)"):format(index.axis and ("place.tid[%d] + "):format(index.axis - 1) or "", index.shift)
  end
  return w:address(run.access, indices)
end

---@param w mc.kernel.Writer
---@param result mc.kernel.Result
---@param functions mc.kernel.Function[] gains what lua_kernel.h needs to stream it
local function add_streaming(w, result, functions)
  table.insert(w.helpers, "#define MC_RESULT " .. w.c_type(result.access.array.dtype))
  table.insert(w.helpers, "MC_INLINE void mc_fetch_after(const void *run, size_t bytes);")
  local parameters = "const uint64_t *word, mc_thread_place place"
  table.insert(functions, w:define(("MC_RESULT *mc_result_address(%s)"):format(parameters), function()
    w:line("return %s;", run_address(w, result))
  end))
  table.insert(functions, w:define(("void mc_fetch(%s, int64_t count)"):format(parameters), function()
    for _, run in ipairs(result.leaders) do
      w:line("mc_fetch_after(%s, count * sizeof *%s);", run_address(w, run), w:array(run.access.array))
    end
  end))
end

---Lets the threads that come after a failed check stay unstarted.
---@param w mc.kernel.Writer
---@return mc.kernel.Function
local function define_stopping(w)
  table.insert(w.helpers, "#define MC_STOPS\n#define MC_HAS_LOOP " .. (w.counts.i and 1 or 0))
  return w:define("bool mc_is_stopped(const uint64_t *word, int64_t position)", function()
    w:line("return mc_has_fault_before(%s, position);", w:array(reports.REPORT))
  end)
end

---@param w mc.kernel.Writer
---@param words integer
---@return string[]
local function preamble_of(w, words)
  local target = w.target
  local lines = {
    ("enum { MC_AXES = %d, MC_WORDS = %d, MC_BATCH = %d };"):format(target.axes, math.max(words, 1), target.batch),
    "#define MC_ROW_LOOP " .. (target.is_independent and "MC_INDEPENDENT" or ""),
    (w.source.is_fast and not target.is_gpu and '#include "kernels/cpu/core/vector_maths.h"\n' or "")
    .. '#include "kernels/common/kernel/thread.h"',
  }
  if w.phases then
    table.insert(lines, 1, "#define MC_BLOCK " .. target.options.block)
    lines[#lines + 1] = ('#include "kernels/%s"'):format(target.is_gpu and "cuda/kernel/lua_block.cuh"
      or "cpu/kernel/lua_block.h")
  end
  if #w.headers > 0 then lines[#lines + 1] = '#include "kernels/common/core/intrinsic.h"' end
  for _, header in ipairs(w.headers) do lines[#lines + 1] = ('#include "%s"'):format(header) end
  if w.largest_extent then
    lines[#lines + 1] = "#define MC_SMALL MC_INLINE\n#define MC_SMALL_UNROLL "
      .. (w.largest_extent <= LARGEST_UNROLLED and "MC_UNROLL" or target.is_gpu and '_Pragma("unroll 1")' or "")
    lines[#lines + 1] = '#include "kernels/common/linalg/small_floats.h"'
    lines[#lines + 1] = '#include "kernels/common/linalg/small_integers.h"'
  end
  return lines
end

---@param w mc.kernel.Writer
---@param region mc.kernel.Region
---@return mc.kernel.Function[]
local function define_thread(w, region)
  if w.lanes then
    table.insert(w.helpers, "#define MC_TOGETHER " .. TOGETHER)
    return lanes.write(w, w.lanes)
  end
  local thread = w.phases and blocks.write(w, w.phases)
    or w:define("void mc_thread(const uint64_t *word, mc_thread_place place)", function()
      for _, s in ipairs(region) do w:statement(s) end
    end)
  table.insert(thread.lines, 1, w.indent .. table.concat(w.declarations, "\n" .. w.indent))
  return { thread }
end

---@param region mc.kernel.Region
---@param target mc.kernel.Target
---@return mc.kernel.Source
function emit.source(region, target)
  local w = Writer.new(target)
  local source = w.source
  if target.options.block then
    w.phases = cut_phases(region, target)
  else
    source.result, w.lanes = find_result(region, target), lanes.plan(region, target)
  end
  local functions = define_thread(w, region)
  if w.lanes or w.phases then
    table.insert(w.helpers, ("typedef struct {\n    %s\n} mc_kept;"):format(table.concat(w.kept, "\n    ")))
  end
  source.has_intrinsics = #w.headers > 0
  source.is_fast = target.options.fast and not source.has_intrinsics -- their tests may rest on exact rounding
  if source.result then add_streaming(w, source.result, functions) end
  if w.has_check then table.insert(functions, define_stopping(w)) end
  local arguments, words = name_arguments(w)
  local sections = { table.concat(preamble_of(w, words), "\n"), table.concat(w.helpers, "\n") }
  for _, fn in ipairs(functions) do
    sections[#sections + 1] = ("\nMC_INLINE %s {\n    %s\n%s\n}")
      :format(fn.signature, table.concat(arguments, "\n    "), table.concat(fn.lines, "\n"))
  end
  sections[#sections + 1] = ('\n#include "%s"\n'):format(target.is_gpu and "kernels/cuda/kernel/lua_kernel.cuh"
    or "kernels/cpu/kernel/lua_kernel.h")
  source.text = table.concat(sections, "\n")
  return source
end

return emit
