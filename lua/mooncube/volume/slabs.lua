---Volumes that are read a few planes at a time. Private: `mesh_to_file` and the command line build on it.
local check = require "mooncube.core.check"
local errors = require "mooncube.core.errors"
local ffi = require "ffi"
local handle = require "mooncube.core.handle"
local native = require "mooncube.core.native"
local volume = require "mooncube.volume.volume"

local C = native.C

local slabs = {}

---One pass over a volume, whose planes come in rising order.
---@class mc.Slabs
---@field operation string that errors name
---@field pointer any a C `mc_slabs *`, until it is closed
---@field info any a C `mc_volume_info`
---@field dtype mc.Dtype
---@field axis integer along which the planes are counted
---@field planes integer
---@field plane_size integer in samples
---@field own_bytes integer the most memory that reading takes, beyond the planes that it is asked for
local Slabs = {}
Slabs.__index = Slabs

---@param operation string
---@param pointer any a C `mc_slabs *`, to take over
---@return mc.Slabs
local function adopt(operation, pointer)
  local about = ffi.new("mc_slabs_info") --[[@as any]]
  C.mc_slabs_describe(pointer, about)
  local extent, axis = about.volume.extent, about.axis
  return setmetatable({
    operation = operation,
    pointer = ffi.gc(pointer, C.mc_slabs_close),
    info = ffi.new("mc_volume_info", about.volume),
    dtype = check.dtype_names[tonumber(about.volume.dtype)],
    axis = axis + 1,
    planes = tonumber(extent[axis]),
    plane_size = tonumber(extent[(axis + 1) % 3] * extent[(axis + 2) % 3]),
    own_bytes = tonumber(about.own_bytes),
  }, Slabs)
end

---@param operation string
---@param path string
---@param wanted any a C `mc_volume_options`, as `files.wanted_volume` gives it
---@return mc.Slabs
function slabs.open(operation, path, wanted)
  local out = ffi.new("mc_slabs *[1]")
  native.call(operation, C.mc_slabs_open, path, wanted, out)
  return (adopt(operation, out[0]))
end

---@param operation string
---@param source mc.Volume stored or lazy
---@return mc.Slabs
function slabs.of_volume(operation, source)
  local out, info = ffi.new("mc_slabs *[1]"), ffi.new("mc_volume_info", { format = "array", count = 1 }) --[[@as any]]
  info.affine = volume.affine_to_c(operation, source.affine)
  info.frame = C["MC_FRAME_" .. (volume.frame_and_unit(operation, source) or "NONE")]
  native.call(operation, C.mc_slabs_of_array, handle.check(operation, source.data), info, out)
  return (adopt(operation, out[0]))
end

---@return any pointer
function Slabs:checked_pointer()
  return self.pointer or errors.raise(self.operation, "the slabs have been closed")
end

---Leaves these slabs closed.
---@return any pointer a C `mc_slabs *`, which the caller must close
function Slabs:give_up()
  local pointer = ffi.gc(self:checked_pointer(), nil)
  self.pointer = nil
  return pointer
end

function Slabs:close()
  if self.pointer then C.mc_slabs_close(self:give_up()) end
end

---@return number # that between eight neighbouring samples, in world units
function Slabs:cell_volume() return (volume.cell_volume(volume.affine_from_c(self.info.affine))) end

---The slabs of what `Volume:smooth` gives. They take over from these.
---@param sigma number|number[] in world units
---@param device integer a C `mc_device`
---@return mc.Slabs
function Slabs:smoothed(sigma, device)
  local spacing, out = volume.spacing_of(volume.affine_from_c(self.info.affine)), ffi.new("mc_slabs *[1]")
  local in_samples = volume.sigma_in_samples(self.operation, sigma, spacing)
  native.check(self.operation, C.mc_slabs_smoothed(self:give_up(), in_samples, device, out))
  return (adopt(self.operation, out[0]))
end

---These slabs as floats, with NaN for each sample outside a range. They take over from these.
---@param least number
---@param most number
---@return mc.Slabs
function Slabs:within(least, most)
  local out = ffi.new("mc_slabs *[1]")
  native.check(self.operation, C.mc_slabs_within(self:give_up(), least, most, out))
  return (adopt(self.operation, out[0]))
end

---One share of the volume, in cells, that the closed mesh at each level encloses. It closes the slabs.
---@param levels number[] from the outermost surface inwards
---@param below boolean
---@param share? integer as for `each`
---@param shares? integer
---@return number[]
function Slabs:enclosed(levels, below, share, shares)
  share, shares = share or 1, shares or 1
  local layers, sums = self.planes + 1, ffi.new("double[?]", #levels)
  local first, last = math.floor(layers * (share - 1) / shares), math.floor(layers * share / shares)
  local wanted = ffi.new("mc_enclosure", first, last, #levels, below, levels)
  local ok, failure = pcall(native.check, self.operation, C.mc_slabs_enclose(self:checked_pointer(), wanted, sums))
  self:close()
  if not ok then error(failure, 0) end
  local volumes = {}
  for n = 1, #levels do volumes[n] = sums[n - 1] end
  return volumes
end

---@param first integer
---@param last integer
---@return mc.Array planes with axes x, y, z
function Slabs:read(first, last)
  local out = handle.new()
  native.call(self.operation, C.mc_slabs_read, self:checked_pointer(), first - 1, last - first + 1, out)
  return out
end

-- Slabs this small stay in the processor's cache while they are scanned.
local BEST_BYTES, WIDEST_SAMPLE = 2 ^ 23, 8
local SHARE_FOR_READING_AHEAD = 0.75 -- of the memory that is left

---Calls `visit` with the planes of one share, as arrays that last only for the call, and closes the slabs.
---@param visit fun(planes: mc.Array)
---@param max_bytes? number to hold at once, unless one plane needs more
---@param share? integer which of the equal shares to visit
---@param shares? integer
function Slabs:each(visit, max_bytes, share, shares)
  share, shares = share or 1, shares or 1
  local bytes = math.min((max_bytes or math.huge) - self.own_bytes, BEST_BYTES)
  local together = math.max(math.floor(bytes / (WIDEST_SAMPLE * math.max(self.plane_size, 1))), 1)
  local spare = math.min(max_bytes or math.huge, 2 ^ 62) - self.own_bytes - together * WIDEST_SAMPLE * self.plane_size
  C.mc_slabs_allow(self:checked_pointer(), spare * SHARE_FOR_READING_AHEAD)
  local last = math.floor(self.planes * share / shares)
  local ok, failure = pcall(function()
    for first = math.floor(self.planes * (share - 1) / shares) + 1, last, together do
      local planes = self:read(first, math.min(first + together - 1, last))
      visit(planes)
      planes:free()
    end
  end)
  self:close()
  if not ok then error(failure, 0) end
end

return slabs
