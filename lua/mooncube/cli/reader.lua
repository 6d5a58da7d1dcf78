---Reads a volume on another thread, while this one meshes the volume before it.
local mc = require "mooncube"

local ffi = require "ffi"
local handle = require "mooncube.array.handle"
local mesh = require "mooncube.mesh"
local native = require "mooncube.native"
local view = require "mooncube.array.view"
local volume = require "mooncube.volume"

local C = native.C

local reader = {}

---@param path string
---@param options table<string, any>
---@return any wanted a C `mc_volume_options`, for the CPU
local function wanted_part(path, options)
  local wanted = ffi.new("mc_volume_options") --[[@as any]]
  wanted.series = options.series -- `options` outlives every job
  if options.spacing then wanted.spacing = options.spacing end
  if not (options.index or options.crop) then return wanted end

  local header = mc.info(path, { series = options.series })
  wanted.index = (options.index or 1) - 1
  if wanted.index >= header.count then
    error(("--index must be at most %d, got %d"):format(header.count, options.index), 0)
  end
  for axis, range in ipairs(options.crop or {}) do
    local part = wanted.crop[axis - 1]
    part.first, part.count, part.step = view.resolve("crop", range, header.shape[axis])
    if part.count == 0 then
      error(("--crop keeps none of the %d samples along %s"):format(header.shape[axis], ("xyz"):sub(axis, axis)), 0)
    end
  end
  return wanted
end

---@param job ffi.cdata*
---@return mc.Volume
local function finish(job)
  local data, info = handle.new(), ffi.new("mc_volume_info") --[[@as any]]
  native.call("load_volume", C.mc_load_volume_finish, job, data, info)
  C.mc_job_free(ffi.gc(job, nil))
  local frame, unit = nil, ffi.string(info.unit)
  for name, number in pairs(mesh.frames) do
    if info.frame == number then frame = name end
  end
  return volume.new(data, volume.affine_from_c(info.affine), frame, unit ~= "" and unit or nil)
end

---@param path string
---@param options table<string, any>
---@return fun(): mc.Volume wait call it once; it raises whatever went wrong, also at the start
function reader.start(path, options)
  local out = ffi.new("mc_job *[1]")
  local started, problem = pcall(function()
    native.call("load_volume", C.mc_load_volume_start, path, wanted_part(path, options), out)
  end)
  if not started then return function() error(problem, 0) end end
  local job = ffi.gc(out[0], C.mc_job_free)
  return function() return finish(job) end
end

return reader
