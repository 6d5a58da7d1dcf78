---Two star clusters fall into each other. Each block of threads loads the stars a tile at a time into a shared array.
---Usage: luajit examples/nbody.lua [STARS [STEPS]]
local mc = require "mooncube"

local count, steps = tonumber(arg[1] or 4000), tonumber(arg[2] or 400)
assert(count and steps, "the numbers of stars and of steps must be numbers")
local TILE, SOFTENING, STEP, REPORTS = 256, 0.05, 0.01, 5
local OPTIONS = { block = TILE, number = "float32", fast = true }

---A launch is made of whole blocks. The threads beyond the last star help to load the tiles, and store nothing.
local threads = math.ceil(count / TILE) * TILE

---The pull of all stars at a point, and their potential there. Each row of `stars` is a position and a mass.
---@param stars mc.Array
---@param here mc.Array
---@return mc.Array
---@return number
local function gravity(stars, here)
  local tile, lane, pull, potential = mc.shared({ TILE, 4 }), mc.lane(), mc.vec(0, 0, 0), 0
  for first = 0, #stars - 1, TILE do
    if first + lane <= #stars then tile[lane] = stars[first + lane] else tile[lane] = 0 end
    mc.barrier()
    for k = 1, TILE do
      local offset = tile[k]:slice({ 1, 3 }) - here
      local nearness = 1 / math.sqrt(mc.dot(offset, offset) + SOFTENING ^ 2)
      local depth = tile[k].w * nearness
      pull, potential = pull + offset * (depth * nearness * nearness), potential - depth
    end
    mc.barrier()
  end
  return pull, potential
end

local kick = mc.kernel(function(stars, velocities)
  local i = mc.tid()
  local pull = gravity(stars, stars[math.min(i, #stars)]:slice({ 1, 3 }):copy())
  if i <= #stars then velocities[i] = velocities[i] + STEP * pull end
end, OPTIONS)

local add_energy = mc.kernel(function(stars, velocities, total)
  local i, energy = mc.tid(), 0
  local _, potential = gravity(stars, stars[math.min(i, #stars)]:slice({ 1, 3 }):copy())
  if i <= #stars then
    local mass = stars[i].w
    energy = mass / 2 * (mc.dot(velocities[i], velocities[i]) + potential + mass / SOFTENING) -- less its own potential
  end
  energy = mc.block_sum(energy)
  if mc.lane() == 1 then mc.atomic_add(total, 1, energy) end
end, OPTIONS)

local single = { dtype = "float32" }
local stars, velocities = mc.empty({ count, 4 }, single), mc.empty({ count, 3 }, single)
mc.kernel(function()
  local i = mc.tid()
  local side = i % 2 * 2 - 1
  local function scatter(seed) return mc.vec(mc.randn(seed, i), mc.randn(seed + 1, i), mc.randn(seed + 2, i)) end
  stars[i] = mc.vec(0.3 * scatter(1) + { side, 0, 0 }, 1 / count)
  velocities[i] = 0.35 * scatter(4) + { 0, 0.15 * side, 0 }
end):launch(count)

local positions = stars:slice({}, { 1, 3 })

---@param time number
local function report(time)
  local total = mc.zeros({ 1 })
  add_energy:launch(threads, stars, velocities, total)
  local gap = positions:slice({ 1, -1, 2 }):mean(1) - positions:slice({ 2, -1, 2 }):mean(1)
  print(("time %.2f: the clusters are %.3f apart, energy %.5f"):format(time, mc.length(gap):item(), total[1]))
end

report(0)
for step = 1, steps do
  positions:assign(positions + STEP / 2 * velocities)
  kick:launch(threads, stars, velocities)
  positions:assign(positions + STEP / 2 * velocities)
  if step % math.ceil(steps / REPORTS) == 0 then report(step * STEP) end
end
