-- A scene is one call of marching cubes in plain Lua terms: `field`, `level`, `layout`, `mask_layout`, `affine`
-- and the call's options, with `mask` a field.
local Random = require "spec.support.random"
local fields = require "spec.support.fields"
local mc = require "mooncube"
local reference = require "spec.support.answers.reference_surface"
local topology = require "spec.support.answers.topology"

local scenes = {}

function scenes.mesh(scene, device, margin)
  local data = fields.array(scene.field, device, scene.layout)
  return mc.marching_cubes(scene.affine and mc.volume(data, { affine = scene.affine }) or data, scene.level, {
    inside = scene.inside,
    closed = scene.closed,
    normals = scene.normals,
    margin = margin or scene.margin,
    index_base = scene.index_base,
    mask = scene.mask and fields.array(scene.mask, device, scene.mask_layout),
  })
end

-- Meshes a scene and raises unless the result is the reference's and, on a GPU, the CPU's bit for bit.
function scenes.verify(scene, device)
  local mesh = scenes.mesh(scene, device)
  local plain = topology.read(mesh, scene.index_base)
  assert((plain.normals ~= nil) == (scene.normals == true), "normals should come only when asked for")
  local locators = scene.margin == 0 and topology.read(scenes.mesh(scene, device, 0.25)).vertices
  reference.extract(scene.field, scene.level, scene):check(plain, locators)
  local defect = scene.closed and topology.manifold_defect(plain)
  assert(not defect, defect)
  local difference = device ~= "cpu" and topology.difference(mesh, scenes.mesh(scene, "cpu"))
  if difference then error("the CPU gives other " .. difference) end
  return plain, mesh
end

-- Uniform noise from -1 to 1 or, in an integer type, from 0 to 100.
function scenes.noise(shape, dtype, seed)
  local random, is_float = Random.new(seed), dtype:find("float")
  return fields.new(shape, dtype, function() return is_float and random:uniform(-1, 1) or random:integer(0, 100) end)
end

local EXTREMES = {
  float16 = { 65504, -65504, 2 ^ -24, -2 ^ -24 },
  float32 = { 3.4e38, -3.4e38, 1e-42, -1e-42 },
  float64 = { 1.7e308, -1.7e308, 1e-300, -1e-300 },
}

-- Each of these gives a function that draws a sample, and a level among the samples.
local function random_floats(random, dtype)
  local level = random:pick({ 0, 0, 0.1, -0.3, 0.5 })
  local specials = { level, 0, 0 / 0, math.huge, -math.huge, unpack(EXTREMES[dtype]) }
  local share = random:pick({ 0, 0.05, 0.3 })
  return function() return random:chance(share) and random:pick(specials) or random:uniform(-1, 1) end, level
end

local function random_integers(random, dtype)
  if dtype == "bool" then return function() return random:integer(0, 1) end, random:pick({ 0.5, 1, 0.25 }) end
  local bits = 8 * fields.item_size(dtype)
  local unit = 2 ^ math.max(bits - 32, 0) -- keeps 64-bit samples exact as Lua numbers
  local least = dtype:find("^u") and 0 or -2 ^ (bits - 1) / unit
  local most = least + 2 ^ bits / unit - 1
  local middle = (least + most + 1) / 2
  local low, high = unpack(random:pick({
    { least, most }, { least, least + 3 }, { most - 3, most }, { middle - 2, middle + 2 },
  }))
  local level = (random:integer(low + 1, high) - random:pick({ 0, 0, 0.5, 0.75 })) * unit
  return function() return random:integer(low, high) * unit end, level
end

local function random_layout(random, order)
  local layout = { order = order }
  if random:chance(0.6) then return layout end
  layout.step, layout.skip, layout.flip = {}, {}, {}
  for axis = 1, 3 do
    layout.step[axis], layout.skip[axis] = random:pick({ 1, 1, 2, 3 }), random:integer(0, 2)
    layout.flip[axis] = random:chance(0.3)
  end
  return layout
end

-- Scales, mirrors and swaps the axes, and may shear them, though never so far that it has no inverse.
local function random_affine(random)
  local affine, axes, shear = { [4] = { 0, 0, 0, 1 } }, random:pick(fields.ORDERS), random:pick({ 0, 0.2 })
  for row = 1, 3 do
    affine[row] = { [4] = random:uniform(-20, 20) }
    for column = 1, 3 do affine[row][column] = random:uniform(-shear, shear) end
    affine[row][axes[row]] = random:uniform(0.7, 3) * random:pick({ -1, 1 })
  end
  return affine
end

local function random_mask(random, shape)
  local dtype, share = random:pick(fields.DTYPES), random:pick({ 0.02, 0.2 })
  local kept = { 1 }
  if dtype:find("float") then
    kept = { 1, -2, 0.25 }
  elseif dtype ~= "bool" then
    kept = { 1, 2, 2 ^ (8 * fields.item_size(dtype) - 2) }
  end
  return fields.new(shape, dtype, function() return random:chance(share) and 0 or random:pick(kept) end)
end

-- Any 12 seeds in a row cover every type, and any 72 every type in every axis order.
function scenes.random(seed)
  local random = Random.new(seed)
  local dtype, order = fields.DTYPES[seed % 12 + 1], fields.ORDERS[(seed + math.floor(seed / 12)) % 6 + 1]
  local shape = {}
  for axis = 1, 3 do shape[axis] = random:chance(0.05) and 1 or random:integer(2, 6) end
  if random:chance(0.3) then
    shape[order[random:pick({ 1, 2, 3, 3, 3 })]] = random:pick({ 62, 63, 64, 65, 66, 127, 128, 129, 130 })
    for axis = 1, 3 do shape[axis] = shape[axis] > 6 and shape[axis] or math.min(shape[axis], 3) end
  end

  local draw, level = (dtype:find("float") and random_floats or random_integers)(random, dtype)
  local field, layout = fields.new(shape, dtype, draw), random_layout(random, order)
  if random:chance(0.1) then
    local source = field
    layout.repeated = random:integer(1, 3)
    field = fields.new(shape, dtype, function(...)
      local point = { ... }
      point[layout.repeated] = 0
      return source.at(unpack(point))
    end)
  end

  local function sometimes(probability, value) return random:chance(probability) and value or nil end
  return {
    field = field,
    level = level,
    layout = layout,
    affine = sometimes(0.6, random_affine(random)),
    inside = sometimes(0.6, random:pick({ "above", "below", "below" })),
    closed = sometimes(0.5, true),
    normals = sometimes(0.6, true),
    margin = sometimes(0.4, random:pick({ 0, 0.01, 0.3, 0.5 })),
    index_base = sometimes(0.4, random:pick({ 0, 1, 1000, 2 ^ 40 })),
    mask = sometimes(0.3, random_mask(random, shape)),
    mask_layout = random_layout(random, random:chance(0.5) and order or random:pick(fields.ORDERS)),
  }
end

return scenes
