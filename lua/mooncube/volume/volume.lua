---Volumes: a 3-d array with its place in the world.
local check = require "mooncube.core.check"
local errors = require "mooncube.core.errors"
local ffi = require "ffi"
local handle = require "mooncube.core.handle"
local native = require "mooncube.core.native"

local C = native.C

---@alias mc.Frame "RAS"|"LPS"

---@alias mc.Space "scanner"|"aligned"|"talairach"|"mni"|"template"

---@class mc.Label
---@field name? string
---@field color? integer[] red, green and blue, from 0 to 255
---@field index integer which volume of the file holds it
---@field value integer the number that stands for it there

---@class mc.Volume
---@field data mc.Array the samples, with axes x, y, z
---@field affine number[][] 4 by 4, from the sample offset (i-1, j-1, k-1) to the world
---@field frame? mc.Frame
---@field unit? string of length in the world, such as "mm"
---@field space? mc.Space what the world's coordinates are relative to
---@field labels? table<integer, mc.Label> the segments that its file names, in all of the file's volumes
---@field index? integer which volume of its file it is, if one was picked
---@field shape integer[] that of `data`
---@field spacing number[] the distance between samples along each axis; setting an entry changes `affine`
local Volume = {}

---The public functions.
local api = {}
local volume = { api = api, methods = Volume }

local FIELDS = check.names("data", "affine", "frame", "unit", "space", "labels", "index")
local FRAMES = { RAS = "RAS", LPS = "LPS" }

---Whether each choice of `inside` is the samples below the level.
volume.sides = { above = false, below = true }

---The length of each axis' step.
---@param affine number[][]
---@return number[]
function volume.spacing_of(affine)
  local spacing = {}
  for axis = 1, 3 do spacing[axis] = math.sqrt(affine[1][axis] ^ 2 + affine[2][axis] ^ 2 + affine[3][axis] ^ 2) end
  return spacing
end

---The volume between eight neighbouring samples, in world units.
---@param affine number[][]
---@return number
function volume.cell_volume(affine)
  local x, y, z = unpack(affine)
  return (math.abs(x[1] * (y[2] * z[3] - y[3] * z[2]) - x[2] * (y[1] * z[3] - y[3] * z[1])
    + x[3] * (y[1] * z[2] - y[2] * z[1])))
end

---Lua cannot trap a write to a list that still works with `#`, `ipairs` and `unpack`. So a volume keeps the `shape` and
---`spacing` that it has handed out, and looks for a change at its next use. For that to be every use, its affine moves
---here as well.
---@class mc.VolumeLoans
---@field affine any
---@field shape? integer[]
---@field spacing? number[]
---@field lent { shape?: integer[], spacing?: number[] } what those held when they were handed out

---@type table<mc.Volume, mc.VolumeLoans>
local loans = setmetatable({}, { __mode = "k" })
---The lists that are a volume's own `spacing`, with what they held when they were last handed out.
---@type table<number[], number[]>
local lent_spacings = setmetatable({}, { __mode = "k" })

---@param list any[]
---@param values number[]
---@return boolean
local function holds(list, values)
  for place = 1, #values + 1 do
    if not rawequal(list[place], values[place]) then return false end
  end
  return true
end

---@param own mc.VolumeLoans
local function settle(own)
  if own.shape and not holds(own.shape, own.lent.shape) then
    own.shape = nil
    errors.raise("volume", "an entry of its shape was changed, but that follows from its data; use crop, pad or "
      .. "resample, or change a copy, {unpack(volume.shape)}")
  end
  local edited, lent = own.spacing, own.lent.spacing --[=[@as number[]]=]
  if not edited or holds(edited, lent) then return end
  own.spacing = nil
  local spacing = volume.check_spacing("volume", { unpack(edited, 1, table.maxn(edited)) })
  local affine = volume.checked_affine("volume", own.affine)
  for axis, step in ipairs(volume.spacing_of(affine)) do
    if spacing[axis] ~= lent[axis] then
      for row = 1, 3 do affine[row][axis] = affine[row][axis] / step * spacing[axis] end
    end
  end
  own.affine, own.spacing, own.lent.spacing = affine, edited, spacing
end

---@type table<string, fun(self: mc.Volume): number[]>
local derived = {
  shape = function(self) return handle.shape("volume", self.data) end,
  spacing = function(self) return volume.spacing_of(volume.checked_affine("volume", self.affine)) end,
}

---@param self mc.Volume
---@param name "shape"|"spacing"
---@return number[]
local function lend(self, name)
  local values = derived[name](self)
  local own = loans[self] or { affine = rawget(self, "affine"), lent = {} }
  loans[self] = own
  rawset(self, "affine", nil)
  if not own[name] or not holds(own[name], values) then own[name], own.lent[name] = { unpack(values) }, values end
  if name == "spacing" then lent_spacings[own.spacing] = values end
  return own[name]
end

local metatable = {}

function metatable.__index(self, name)
  local own = loans[self]
  if own then settle(own) end
  if Volume[name] then return Volume[name] end
  if derived[name] then return lend(self, name) end
  if name == "affine" and own then return own.affine end
  if not FIELDS[name] then errors.unknown("volume", "method or field", name, Volume, derived, FIELDS) end
end

function metatable.__newindex(self, name, value)
  if derived[name] then
    errors.raise("volume", "%s follows from data and affine, so it cannot be set; use mc.volume", name)
  end
  if not FIELDS[name] then errors.unknown("volume", "field", name, FIELDS) end
  local own = loans[self]
  if name == "affine" and own then
    settle(own)
    own.affine = value
  else
    rawset(self, name, value)
  end
end

---@param self mc.Volume
---@return string
function metatable.__tostring(self)
  local spacing = {}
  for axis, step in ipairs(self.spacing) do spacing[axis] = ("%.6g"):format(step) end
  return ("volume %s %s on %s, spacing %s%s%s"):format(
    table.concat(self.shape, " x "),
    self.data.dtype,
    self.data.device,
    table.concat(spacing, " x "),
    self.unit and " " .. tostring(self.unit) or "",
    self.frame and ", " .. tostring(self.frame) or ""
  )
end

---@param value any
---@return boolean
function volume.is_volume(value) return type(value) == "table" and getmetatable(value) == metatable end

---@param operation string
---@param what string
---@param value any
---@return mc.Volume
function volume.check(operation, what, value)
  if not volume.is_volume(value) then
    errors.raise(operation, "%s must be a volume, got %s", what, errors.show(value))
  end
  return value
end

---Checks nothing, and keeps `affine` itself.
---@param data mc.Array
---@param affine number[][]
---@param frame? mc.Frame
---@param unit? string
---@return mc.Volume
function volume.new(data, affine, frame, unit)
  return setmetatable({ data = data, affine = affine, frame = frame, unit = unit }, metatable)
end

---@param value any
---@return any
local function deep_copy(value)
  if type(value) ~= "table" then return value end
  local copy = {}
  for key, item in pairs(value) do copy[key] = deep_copy(item) end
  return copy
end

---A volume that carries all else over from `source`: frame, unit, space, labels and index. It checks nothing, and
---keeps `affine` itself.
---@param source mc.Volume
---@param data mc.Array
---@param affine number[][]
---@return mc.Volume
function volume.derive(source, data, affine)
  local result = volume.new(data, affine, source.frame, source.unit)
  result.space, result.labels, result.index = source.space, deep_copy(source.labels), source.index
  return result
end

---@param operation string
---@param affine any 4 rows of 4 numbers, or the first 3 of them, as a table or an array
---@return any affine a C `mc_affine`, finite and invertible
function volume.affine_to_c(operation, affine)
  if handle.is_array(affine) and affine.ndim == 2 and affine.size <= 16 then affine = affine:totable() end
  if type(affine) ~= "table" or (#affine ~= 3 and #affine ~= 4) then
    errors.raise(operation, "the affine must be 4 rows of 4 numbers, got %s", errors.show(affine))
  end
  local result = ffi.new("mc_affine") --[[@as any]]
  for row = 1, #affine do
    if type(affine[row]) ~= "table" or #affine[row] ~= 4 then
      errors.raise(operation, "row %d of the affine must hold 4 numbers", row)
    end
    for column = 1, 4 do
      local value = check.finite(operation, "an entry of the affine", affine[row][column])
      if row < 4 then
        result.rows[row - 1][column - 1] = value
      elseif value ~= (column == 4 and 1 or 0) then
        errors.raise(operation, "the last row of the affine must be {0, 0, 0, 1}, but entry %d is %s", column, value)
      end
    end
  end
  native.call(operation, C.mc_affine_check, result)
  return result
end

---@param affine any a C `mc_affine`
---@return number[][]
function volume.affine_from_c(affine)
  local rows = { {}, {}, {}, { 0, 0, 0, 1 } }
  for row = 1, 3 do
    for column = 1, 4 do rows[row][column] = affine.rows[row - 1][column - 1] end
  end
  return rows
end

---@param operation string
---@param affine any as for `affine_to_c`
---@return number[][] copy 4 by 4
function volume.checked_affine(operation, affine) return volume.affine_from_c(volume.affine_to_c(operation, affine)) end

---Whether two volumes of one shape have their samples in the same places, to about a tenth of a step.
---@param operation string
---@param a mc.Volume
---@param b mc.Volume
---@return boolean
function volume.coincide(operation, a, b)
  local first, second = volume.checked_affine(operation, a.affine), volume.checked_affine(operation, b.affine)
  local shape, tolerance = a.shape, math.min(unpack(volume.spacing_of(first))) / 10
  local opposed = a.frame and b.frame and a.frame ~= b.frame
  for row = 1, 3 do
    local sign = opposed and row < 3 and -1 or 1
    local drift = math.abs(first[row][4] - sign * second[row][4])
    for axis = 1, 3 do drift = drift + math.abs(first[row][axis] - sign * second[row][axis]) * (shape[axis] - 1) end
    if drift > tolerance then return false end
  end
  return true
end

---@param operation string
---@param source mc.Volume
---@return boolean # whether its affine says more than a bare array's
local function is_placed(operation, source)
  local affine = volume.checked_affine(operation, source.affine)
  for row = 1, 3 do
    for column = 1, 4 do
      if affine[row][column] ~= (row == column and 1 or 0) then return true end
    end
  end
  return false
end

---Whether two volumes of one shape say that they share a world, and have their samples in other places there.
---@param operation string
---@param a mc.Volume
---@param b mc.Volume
---@return boolean
function volume.lie_apart(operation, a, b)
  local share_a_world = a.frame and b.frame
    or not (a.frame or b.frame) and a.unit == b.unit and is_placed(operation, a) and is_placed(operation, b)
  return share_a_world and #a.shape == 3 and not volume.coincide(operation, a, b) or false
end

---The data of a volume that must have the grid of `grid`. Anything else comes back as it is.
---@param operation string
---@param what string
---@param value any
---@param grid mc.Volume
---@return any
function volume.samples_on_grid(operation, what, value, grid)
  if not volume.is_volume(value) then return value end
  local shape, wanted = table.concat(value.shape, ", "), table.concat(grid.shape, ", ")
  if shape ~= wanted then errors.raise(operation, "%s has the shape {%s}, not {%s}", what, shape, wanted) end
  if volume.lie_apart(operation, grid, value) then
    errors.raise(operation, "%s has another affine; resample it, or pass its data", what)
  end
  return value.data
end

---The frame and the unit, which users may have replaced.
---@param operation string
---@param source { frame?: any, unit?: any }
---@return mc.Frame? frame
---@return string? unit
function volume.frame_and_unit(operation, source)
  local frame, unit
  if source.frame then frame = check.choice(operation, "frame", source.frame, FRAMES) end
  if source.unit then unit = check.text(operation, "unit", source.unit) end
  return frame, unit
end

---A volume with checked fields, which users may have replaced, and an affine of its own.
---@param operation string
---@param what string
---@param value any
---@return mc.Volume
function volume.checked_copy(operation, what, value)
  local data = volume.check(operation, what, value).data
  if handle.describe(operation, data).shape.ndim ~= 3 then
    errors.raise(operation, "the data must have 3 axes, got an %s", handle.show(data))
  end
  volume.frame_and_unit(operation, value)
  return (volume.derive(value, data, volume.checked_affine(operation, value.affine)))
end

---@param operation string
---@param what string
---@param value any three finite numbers, or one for all three
---@return number[]
function volume.triple(operation, what, value)
  if type(value) == "table" and lent_spacings[value] and not holds(value, lent_spacings[value]) then
    errors.raise(operation, "%s is a volume's own spacing, and changing it has changed that volume; change a copy, "
      .. "{unpack(volume.spacing)}", what)
  end
  if handle.is_array(value) and value.ndim == 1 and value.size == 3 then value = value:totable() end
  if type(value) ~= "table" then value = { value, value, value } end
  if #value ~= 3 then errors.raise(operation, "%s must be one number or three, got a list of %d", what, #value) end
  local triple = {}
  for axis = 1, 3 do triple[axis] = check.finite(operation, what, value[axis]) end
  return triple
end

---@param operation string
---@param sigma any in world units
---@param spacing number[]
---@return any in_samples a C `double[3]`
function volume.sigma_in_samples(operation, sigma, spacing)
  local in_samples = ffi.new("double[3]")
  for axis, width in ipairs(volume.triple(operation, "sigma", sigma)) do
    if width < 0 then errors.raise(operation, "sigma cannot be negative, got %s", width) end
    in_samples[axis - 1] = width / spacing[axis]
  end
  return in_samples
end

---@param operation string
---@param value any
---@return number[] spacing three positive numbers
function volume.check_spacing(operation, value)
  local spacing = volume.triple(operation, "spacing", value)
  for _, step in ipairs(spacing) do
    if step <= 0 then errors.raise(operation, "spacing must be positive, got %s", step) end
  end
  return spacing
end

---@param options table
---@return any
local function wanted_affine(options)
  local gridded = type(options.spacing) ~= "nil" or type(options.origin) ~= "nil"
  if (gridded and 1 or 0) + (options.affine and 1 or 0) + (options.like and 1 or 0) > 1 then
    errors.raise("volume", "give only one of affine, like, and spacing with origin")
  end
  if options.like then return options.like.affine end
  if options.affine then return options.affine end
  local spacing = volume.check_spacing("volume", options.spacing or 1)
  local origin = volume.triple("volume", "origin", options.origin or 0)
  return { { spacing[1], 0, 0, origin[1] }, { 0, spacing[2], 0, origin[2] }, { 0, 0, spacing[3], origin[3] } }
end

---@class mc.VolumeOptions
---@field spacing? number|number[] between samples; 1 by default
---@field origin? number|number[] where the first sample lies; 0 by default
---@field affine? number[][]|mc.Array instead of `spacing` and `origin`
---@field like? mc.Volume one of the same shape, from which to take all but the data
---@field frame? mc.Frame
---@field unit? string

local VOLUME_OPTIONS = check.names("spacing", "origin", "affine", "like", "frame", "unit")

---Places a 3-d array, whose axes are x, y, z, in the world. The volume shares the array's memory.
---@param data mc.Array
---@param options? mc.VolumeOptions
---@return mc.Volume
function api.volume(data, options)
  options = check.options("volume", options, VOLUME_OPTIONS)
  if handle.describe("volume", data).shape.ndim ~= 3 then
    errors.raise("volume", "the data must have 3 axes, got an %s", handle.show(data))
  end
  local frame, unit = volume.frame_and_unit("volume", options)
  if options.like then
    local like = volume.check("volume", "like", options.like)
    local shape = table.concat(like.shape, ", ")
    if shape ~= table.concat(data.shape, ", ") then
      errors.raise("volume", "like has the shape {%s}, but the data is an %s", shape, handle.show(data))
    end
  end
  local affine = volume.checked_affine("volume", wanted_affine(options))
  local result = options.like and volume.derive(options.like, data, affine) or volume.new(data, affine)
  result.frame, result.unit = frame or result.frame, unit or result.unit
  native.call("volume", native.C.mc_keep_formula, data)
  return result
end
handle.methods.volume = api.volume

---A copy of the volume with its data on `device`.
---@param device string
---@return mc.Volume
function Volume:to(device)
  volume.check("to", "the receiver", self)
  local affine = volume.checked_affine("to", self.affine)
  return volume.derive(self, self.data:to(device), affine)
end

return volume
