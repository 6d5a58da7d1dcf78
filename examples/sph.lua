---A dam breaks, and the water runs past a pillar: smoothed-particle hydrodynamics on a hash grid, after Monaghan,
---"Simulating free surface flows with SPH" (1994). Saves a mesh of each frame, and a picture of it.
---Usage: luajit examples/sph.lua [FOLDER [PARTICLES_ACROSS [FRAMES]]]
local mc = require "mooncube"

local folder, across, frames = arg[1] or "build", tonumber(arg[2] or 16), tonumber(arg[3] or 10)
assert(across and frames, "the numbers of particles and of frames must be numbers")

-- In metres and seconds, with z up. Densities are relative to that of water.
local TANK, COLUMN, PILLAR = { 1.6, 0.5, 1 }, { 0.5, 0.5, 0.5 }, { x = 1.05, y = 0.25, radius = 0.07 }
local GRAVITY, SOUND_SPEED, VISCOSITY, WALL_DENSITY, FRAME_SECONDS = 9.81, 18, 0.02, 0.4, 0.1

local spacing = COLUMN[2] / across
local radius = 2.2 * spacing
local steps = math.ceil(FRAME_SECONDS / (0.3 * radius / SOUND_SPEED))
local dt = FRAME_SECONDS / steps

-- A particle's mass is spread as Wendland's (1 - q)^4 (1 + 4 q), where q is the distance in radii.
local peak = spacing ^ 3 * 21 / (2 * math.pi * radius ^ 3)

---@param name string
---@param fn function
---@return mc.Kernel
local function kernel(name, fn) return mc.kernel(fn, { name = name, number = "float32" }) end

---@param grid mc.HashGrid
---@param x mc.Array
---@param place mc.Array
---@return number
local function water_at(grid, x, place)
  local sum = 0
  for j in grid:near(place) do
    local q = mc.length(place - x[j]) / radius
    local square = (1 - q) * (1 - q)
    sum = sum + square * square * (1 + 4 * q)
  end
  return peak * sum
end

---The tank and the pillar count as the water that would fill them.
---@param place mc.Array
---@return number density
---@return mc.Array slope down which it falls
local function walls_at(place)
  local density, slope = 0, mc.vec(0, 0, 0)
  local function add(distance, normal)
    local depth = math.max(1 - distance / radius, 0)
    local cube = WALL_DENSITY * depth * depth * depth
    density, slope = density + cube * depth, slope + normal * (4 * cube / radius)
  end
  for axis = 1, 3 do
    add(place[axis], mc.eye(3)[axis])
    add(TANK[axis] - place[axis], -mc.eye(3)[axis])
  end
  local outward = mc.vec(place[1] - PILLAR.x, place[2] - PILLAR.y, 0)
  add(mc.length(outward) - PILLAR.radius, mc.normalize(outward))
  return density, slope
end

local measure_water = kernel("measure_water", function(grid, x, places, density)
  density[mc.tid()] = water_at(grid, x, places[mc.tid()])
end)

local measure_density = kernel("measure_density", function(grid, x, density)
  local i = grid.order[mc.tid()]
  density[i] = water_at(grid, x, x[i]) + walls_at(x[i])
end)

---Pressure pushes neighbours apart, and viscosity slows those that close in.
local accelerate = kernel("accelerate", function(grid, x, v, density, push, acceleration)
  local i, sum = grid.order[mc.tid()], mc.vec(0, 0, 0)
  for j in grid:near(x[i]) do
    local away = x[i] - x[j]
    local square = mc.dot(away, away)
    local closing = math.max(mc.dot(v[j] - v[i], away), 0) / (square + 0.0025 * radius * radius)
    local damping = VISCOSITY * SOUND_SPEED * radius * closing / (density[i] + density[j])
    local rest = 1 - math.sqrt(square) / radius
    sum = sum + away * ((push[i] + push[j] + damping) * rest * rest * rest)
  end
  local _, slope = walls_at(x[i])
  acceleration[i] = sum * (20 * peak / (radius * radius)) + push[i] * slope - mc.vec(0, 0, GRAVITY)
end)

---Spray has no pressure to keep it off the walls, so it is stopped at them.
local move = kernel("move", function(x, v, acceleration)
  local i = mc.tid()
  local velocity = v[i] + dt * acceleration[i]
  local free = x[i] + dt * velocity
  local held = mc.clamp(free, 0, mc.array(TANK))
  x[i], v[i] = held, velocity + (held - free) / dt
end)

---The centres of cubes that fill a box.
---@param size number[]
---@param side number
---@return mc.Array points
---@return integer[] shape
local function lattice(size, side)
  local lines, shape = {}, {}
  for axis = 1, 3 do
    lines[axis] = mc.arange(side / 2, size[axis], side, { dtype = "float32" })
    shape[axis] = #lines[axis]
  end
  return mc.stack({ mc.meshgrid(unpack(lines)) }, -1):reshape({ shape[1] * shape[2] * shape[3], 3 }):copy(), shape
end

local x = lattice(COLUMN, spacing)
x = x + mc.random.uniform(x.shape, { min = -0.01 * spacing, max = 0.01 * spacing, seed = 1, dtype = "float32" })
local v, acceleration, density = x:zeros_like(), x:zeros_like(), mc.zeros(#x, { dtype = "float32" })
local grid = mc.hash_grid(x, radius)
measure_water:launch(#x, grid, x, x, density)
local rest_density = density:max():item()

local function step()
  measure_density:launch(#x, grid, x, density)
  local pressure = SOUND_SPEED ^ 2 * mc.maximum(density - rest_density, 0)
  accelerate:launch(#x, grid, x, v, density, pressure / (density * density), acceleration)
  move:launch(#x, x, v, acceleration)
  grid:update(x)
end

local samples, shape = lattice(TANK, spacing / 2)

---The water's surface is where its density falls to a half.
---@return mc.Mesh
local function surface()
  local field = mc.empty(#samples, { dtype = "float32" })
  measure_water:launch(#samples, grid, x, samples, field)
  local placed = mc.volume(field:reshape(shape), { spacing = spacing / 2, origin = spacing / 4, unit = "m" })
  return mc.marching_cubes(placed, rest_density / 2, { closed = true })
end

for frame = 1, frames do
  for _ = 1, steps do step() end
  local water, stem = surface(), ("%s/dam-%02d"):format(folder, frame)
  water:save(stem .. ".ply")
  water:render(stem .. ".png")
  print(("%s.ply: %.1f s, %d triangles, %.1f litres, front at %.3f m, centre %.3f m high"):format(stem,
    frame * FRAME_SECONDS, #water.faces, 1000 * water:volume(), x:slice({}, 1):max():item(),
    x:slice({}, 3):mean():item()))
end
