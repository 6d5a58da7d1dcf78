---Shapes in volumes, on the MRI's mask and on noise of its size.
local geometry = require "bench.geometry"
local mc = require "mooncube"
local measure = require "bench.measure"

local SAMPLES = geometry.MRI_SHAPE[1] * geometry.MRI_SHAPE[2] * geometry.MRI_SHAPE[3]
local NOISE_TARGETS = { cpu = { speedup = 1 / 5 }, cuda = { speedup = 1 / 5 } }

---@param device string
---@return mc.Array? mask bool
---@return string? reason why there is none
local function mri_mask(device)
  local samples, reason = geometry.mri(device)
  return samples and samples:gt(geometry.LEVEL):eval(), reason
end

---Half of the samples are inside, which makes the most runs. It lies in memory as the MRI does.
---@param device string
---@return mc.Array mask
local function noise_mask(device)
  local x, y, z = unpack(geometry.MRI_SHAPE)
  return mc.random.uniform({ z, y, x }, { seed = 1, dtype = "float32", device = device }):lt(0.5):eval()
    :permute({ 3, 2, 1 })
end

---On a GPU the result must have the CPU's bits.
---@param make fun(device: string): mc.Array?, string?
---@param call fun(input: mc.Volume): mc.Volume
---@param summarize fun(result: mc.Array): string
---@return fun(device: string): bench.Job?, string?
local function job_on(make, call, summarize)
  return function(device)
    local samples, reason = make(device)
    if not samples then return nil, reason end
    local input = mc.volume(samples)
    local function inspect(result)
      local differs = device ~= "cpu" and result:to("cpu"):ne(call(input:to("cpu")).data):any()
      return {
        input_bytes = samples.size, output_bytes = #result:slice(1, 1, { 1, 1 }):tobytes() * result.size,
        summary = summarize(result), fault = differs and "the CPU gives other samples" or nil,
      }
    end
    local function run() return call(input).data end
    return { run = run, release = mc.free, inspect = inspect, peer_inputs = { samples = samples } }
  end
end

---The same on noise, set against the time on the MRI's mask.
---@param call fun(input: mc.Volume): mc.Volume
---@param summarize fun(result: mc.Array): string
---@return fun(device: string): bench.Job?, string?
local function job_on_noise(call, summarize)
  return function(device)
    local on_mask, reason = job_on(mri_mask, call, summarize)(device)
    if not on_mask then return nil, reason end
    local job = assert(job_on(noise_mask, call, summarize)(device))
    local inspect = job.inspect
    function job.inspect(result)
      local outcome = inspect(result)
      outcome.twin = { name = "the MRI's mask", summary = "", seconds = measure.median_time(on_mask.run, mc.free) }
      return outcome
    end
    return job
  end
end

---@param labels mc.Array
---@return string
local function count_components(labels) return ("%d components"):format(labels:max():item()) end

---@param distances mc.Array
---@return string
local function show_greatest(distances) return ("at most %.4f"):format(distances:max():item()) end

---@param samples mc.Array
---@return string
local function show_sum(samples) return ("sum %d"):format(samples:sum():item()) end

---@param mask mc.Volume
---@return mc.Volume
local function close(mask) return (mask:close(3)) --[[@as mc.Volume]] end

---@param scan mc.Volume
---@return mc.Volume
local function median(scan) return (scan:median_filter(1)) --[[@as mc.Volume]] end

---@type bench.Workload[]
return {
  {
    name = "voxel/components", targets = { cpu = { speedup = 2 }, cuda = { speedup = 1 } }, scratch_limit = 8 * SAMPLES,
    prepare = job_on(mri_mask, mc.components, count_components),
  },
  {
    name = "voxel/components-noise", targets = NOISE_TARGETS, scratch_limit = 8 * SAMPLES,
    prepare = job_on_noise(mc.components, count_components),
  },
  {
    name = "voxel/distance", targets = { cpu = { speedup = 4 }, cuda = { speedup = 1 } }, scratch_limit = 8 * SAMPLES,
    prepare = job_on(mri_mask, mc.distance, show_greatest),
  },
  {
    name = "voxel/distance-noise", targets = NOISE_TARGETS, scratch_limit = 8 * SAMPLES,
    prepare = job_on_noise(mc.distance, show_greatest),
  },
  {
    name = "voxel/closing", targets = { cpu = { speedup = 15 }, cuda = { speedup = 1 } }, scratch_limit = 8 * SAMPLES,
    prepare = job_on(mri_mask, close, show_sum),
  },
  {
    name = "voxel/median", targets = { cpu = { speedup = 20 }, cuda = { speedup = 1 } }, scratch_limit = 8 * SAMPLES,
    prepare = job_on(geometry.mri, median, show_sum),
  },
}
