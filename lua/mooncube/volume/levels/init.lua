---Choosing a level, for a volume in memory or in slabs. It does not depend on how the samples are parted.
local Samples = require "mooncube.volume.levels.samples"
local check = require "mooncube.core.check"
local create = require "mooncube.array.create"
local ct = require "mooncube.volume.levels.ct"
local enclosure = require "mooncube.volume.levels.enclosure"
local errors = require "mooncube.core.errors"
local handle = require "mooncube.core.handle"
local outliers = require "mooncube.volume.levels.outliers"
local slabs = require "mooncube.volume.slabs"
local volume = require "mooncube.volume.volume"

local levels = {}

---@param pass mc.Pass
---@param merge? mc.Merge
---@return number least of the finite samples; above `most` if there is none
---@return number most
function levels.finite_range(pass, merge) return Samples.new("float64", pass, merge):range() end

---@param operation string
---@param samples mc.Samples
---@return mc.Histogram # with two bins or more
local function count_all(operation, samples)
  local counted = samples:histogram()
  if not counted then errors.raise(operation, "the volume has no finite sample") end
  ---@cast counted mc.Histogram
  if counted.size == 1 then
    errors.raise(operation, "every finite sample is %s, so no level splits them", errors.show(counted.least))
  end
  return counted
end

---@param dtype mc.Dtype
---@param below number
---@param above number
---@return number
local function halfway(dtype, below, above)
  local level = below / 2 + above / 2
  -- Between neighbouring floats, the middle may round down into the lower class.
  local rounded = dtype:find("^float") and create.api.full({}, level, { dtype = dtype, device = "cpu" }):item()
  return (rounded or level) > below and level or above
end

---@param operation string
---@param samples mc.Samples
---@return number
local function otsu(operation, samples)
  local counted = count_all(operation, samples)
  return (halfway(samples.dtype, samples:gap_before(counted, counted:split().bin)))
end

---@param dtype mc.Dtype of the samples
---@param pass mc.Pass
---@param merge? mc.Merge
---@return number
function levels.otsu(dtype, pass, merge) return (otsu("otsu", Samples.new(dtype, pass, merge))) end

---@class mc.LevelOptions
---@field inside? "above"|"below" as for `marching_cubes`
---@field smooth? number|number[] the level is for the volume after this blur

---@class mc.SlabLevelOptions: mc.LevelOptions
---@field device? integer a C `mc_device`, which blurs
---@field max_bytes? number
---@field share? integer
---@field shares? integer
---@field merge? mc.Merge

---@class mc.LevelSource
---@field open fun(): mc.Slabs the samples, not blurred
---@field samples mc.Samples the same
---@field blurred fun(kept?: mc.Histogram): mc.Samples with only the range of `kept` in the blur
---@field options mc.SlabLevelOptions
---@field is_below boolean
---@field cell_volume number in world units

---@param source mc.LevelSource
---@param kept? mc.Histogram
---@return mc.Slabs
local function open_kept(source, kept) return kept and source.open():within(kept.least, kept.most) or source.open() end

---@param source mc.LevelSource
---@param kept? mc.Histogram
---@return mc.Slabs
local function open_blurred(source, kept)
  return (open_kept(source, kept):smoothed(source.options.smooth, source.options.device))
end

---@param source mc.LevelSource
---@param open fun(): mc.Slabs
---@param is_below boolean
---@return mc.Measure
local function measure_of(source, open, is_below)
  local options = source.options
  return function(tried)
    return (source.samples.merge("sum", open():enclosed(tried, is_below, options.share, options.shares)))
  end
end

---Between two levels whose volumes differ by this share, a straight line is good to about a hundredth.
local NARROW_BRACKET, MOST_TRIES = 0.15, 8

---The level at which a blurred mask's mesh has the volume of the sharp one's.
---@param source mc.LevelSource
---@param kept? mc.Histogram
---@param outer number the background's value
---@param inner number the object's
---@return number
local function volume_keeping_level(source, kept, outer, inner)
  local sharp = measure_of(source, function() return open_kept(source, kept) end, inner < outer)
  local blurred = measure_of(source, function() return open_blurred(source, kept) end, inner < outer)
  local bracket = enclosure.bracket(sharp({ outer / 2 + inner / 2 })[1], outer, inner)
  bracket:narrow(blurred, NARROW_BRACKET, MOST_TRIES)
  return (bracket:level())
end

local MOST_ROUNDS = 32

---Peels padding and wild samples off, from the outside in.
---@param samples mc.Samples
---@param counted mc.Histogram
---@return mc.Histogram
---@return number? level of a tiny object
local function content_of(samples, counted)
  for _ = 1, MOST_ROUNDS do
    local rest, level = ct.without_padding(samples, counted), nil
    if not rest then rest, level = outliers.judge(samples, counted) end
    if not rest then return counted, level end
    counted = rest
  end
  return counted
end

local SOLID = 0.5

---In a map of labels, each value fills a region, and not only the ones meet the background. On a slope or a blurred
---edge the ones are an outline. The histogram spares most scans these two passes.
---@param samples mc.Samples
---@param counted mc.Histogram
---@return boolean
local function is_label_map(samples, counted)
  if not counted.is_exact or counted.size < 3 or counted.starts[1] ~= 0 or counted.starts[2] ~= 1 then return false end
  if counted:is_gradual() or samples:cohesion(1, 1) <= SOLID then return false end
  local fills_regions, is_steep = samples:compare_neighbours(counted.most)
  return fills_regions and is_steep
end

---@param source mc.LevelSource
---@return number
local function automatic(source)
  local samples, is_blurred = source.samples, source.options.smooth ~= nil
  local all = count_all("level", samples)
  if is_label_map(samples, all) then return 0.5 end
  local content, tiny_level = content_of(samples, all)
  local kept = content ~= all and content or nil

  if is_blurred and content.size == 2 then
    local low, high = samples:gap_before(content, 2)
    if low == content.least and high == content.most then
      if content.counts[1] < content.counts[2] then low, high = high, low end
      return (volume_keeping_level(source, kept, low, high))
    end
  end
  local is_signed_field = samples.dtype:find("^float") and content.least < 0 and content.most > 0
  if source.is_below and is_signed_field and not ct.is_in_hounsfield_units(content) then return 0 end
  if is_blurred then return (otsu("level", source.blurred(kept))) end
  return tiny_level or halfway(samples.dtype, samples:gap_before(content, content:split().bin))
end

---@param tissue "skin"|"bone"
---@return mc.LevelRule
local function of_tissue(tissue)
  return function(source)
    local counted = count_all("level", source.samples)
    local doubt = ct.why_not_hounsfield_units(ct.without_padding(source.samples, counted) or counted, tissue)
    if doubt then
      errors.raise("level", '"%s" is a level for a CT in Hounsfield units, but %s; give a number, or take "auto"',
        tissue, doubt)
    end
    return ct.LEVELS[tissue]
  end
end

---@param source mc.LevelSource
---@return mc.Samples # those that will be meshed
local function meshed_samples(source) return source.options.smooth ~= nil and source.blurred() or source.samples end

---@param sigma number
---@return mc.LevelRule
local function above_mean(sigma)
  return function(source)
    local mean, deviation = meshed_samples(source):mean_and_deviation()
    if not mean then errors.raise("level", "the volume has no finite sample") end
    return mean + sigma * deviation
  end
end

---The share of the wanted volume that a search aims for, and that it settles for where the volume jumps.
local CLOSE_ENOUGH, LARGEST_MISS, MOST_PASSES = 0.005, 0.05, 12

---@param wanted number in world units
---@return mc.LevelRule
local function enclosing(wanted)
  if wanted <= 0 then errors.raise("level", "volume must be above 0, got %s", errors.show(wanted)) end
  return function(source)
    local measure = measure_of(source, function()
      return source.options.smooth ~= nil and open_blurred(source) or source.open()
    end, source.is_below)
    local counted, cell = count_all("level", meshed_samples(source)), source.cell_volume
    local bracket = enclosure.first_bracket(wanted / cell, counted, source.is_below, measure)
    if bracket.most < math.huge then bracket:narrow(measure, CLOSE_ENOUGH, MOST_PASSES) end
    if bracket:is_within(CLOSE_ENOUGH) then return (bracket:level()) end
    local least, most = bracket.least * cell, bracket.most * cell
    if math.min(most - wanted, wanted - least) > LARGEST_MISS * wanted then
      local others = most == math.huge and ("the most is %.7g"):format(least)
        or ("it jumps from %.7g to %.7g near level %.6g"):format(least, most, bracket.outer)
      errors.raise("level", "no level encloses a volume of %.7g: %s", wanted, others)
    end
    return most - wanted <= wanted - least and bracket.outer or bracket.inner
  end
end

---@alias mc.LevelRule fun(source: mc.LevelSource): number
---@type table<string, mc.LevelRule>
local RULES = { auto = automatic, skin = of_tissue("skin"), bone = of_tissue("bone") }
---@type table<string, fun(amount: number): mc.LevelRule>
local RULES_OF_AMOUNTS = { sigma = above_mean, volume = enclosing }

---@param open fun(): mc.Slabs
---@param options mc.SlabLevelOptions
---@return mc.Samples
---@return number cell_volume
local function samples_of_slabs(open, options)
  local first = open()
  first:close()
  local function pass(visit) open():each(visit, options.max_bytes, options.share, options.shares) end
  return Samples.new(first.dtype, pass, options.merge, first.axis), first:cell_volume()
end

---@param open fun(): mc.Slabs
---@param options mc.SlabLevelOptions
---@return mc.LevelSource
local function source_of(open, options)
  local is_below = type(options.inside) ~= "nil" and check.choice("level", "inside", options.inside, volume.sides)
  local samples, cell_volume = samples_of_slabs(open, options)
  local source = { open = open, samples = samples, cell_volume = cell_volume, options = options, is_below = is_below }
  function source.blurred(kept) return (samples_of_slabs(function() return open_blurred(source, kept) end, options)) end
  return source
end

---@param rule any
---@return mc.LevelRule
local function checked_rule(rule)
  if type(rule) == "nil" then return automatic end
  if type(rule) ~= "table" then return (check.choice("level", "rule", rule, RULES)) end
  local name, amount = next(rule) ---@type any, any
  if not RULES_OF_AMOUNTS[name] or next(rule, name) ~= nil then
    errors.raise("level", "a rule that is a table holds either sigma or volume, and nothing else")
  end
  amount = check.number("level", name, amount)
  if amount - amount ~= 0 then errors.raise("level", "%s must be finite, got %s", name, errors.show(amount)) end
  return (RULES_OF_AMOUNTS[name](amount))
end

---@param rule any
---@param open fun(): mc.Slabs gives the samples afresh, not blurred
---@param options mc.SlabLevelOptions
---@return number
function levels.of_slabs(rule, open, options) return (checked_rule(rule)(source_of(open, options))) end

---@param data mc.Array
---@param axis? integer
---@return mc.Samples
local function samples_of_array(data, axis)
  return (Samples.new(data.dtype, function(visit) visit(data) end, nil, axis))
end

---@param rule any
---@param scan mc.Volume not blurred
---@param options mc.LevelOptions|{ smoothed?: mc.Volume } `smoothed`, if the caller has it, saves a blur
---@return number
function levels.of_volume(rule, scan, options)
  local choose = checked_rule(rule)
  if scan.data.size == 0 then errors.raise("level", "the volume has no samples") end
  if type(options.smooth) ~= "nil" then volume.sigma_in_samples("level", options.smooth, scan.spacing) end
  local fixed = volume.derive(scan, scan.data:stop_gradient():readonly(), scan.affine) -- a handle of its own, to free
  local source = source_of(function() return slabs.of_volume("level", fixed) end,
    { inside = options.inside, smooth = options.smooth, device = handle.describe("level", fixed.data).device })
  source.samples = samples_of_array(fixed.data, source.samples.axis)
  local stored
  function source.blurred(kept)
    if options.smoothed and not kept then return (samples_of_array(options.smoothed.data)) end
    local planes = open_blurred(source, kept)
    stored = planes:read(1, planes.planes)
    planes:close()
    return (samples_of_array(stored))
  end
  local level = choose(source)
  if stored then stored:free() end
  fixed.data:free()
  return level
end

return levels
