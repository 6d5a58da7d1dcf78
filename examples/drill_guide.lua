---Cuts a surgical guide from a block, so that it sits on a bone in just one way and leads a saw and two drills.
---Usage: luajit examples/drill_guide.lua [OUTPUT.stl] [BONE.stl] [SAMPLES]
---With no bone, or with "-", it makes one. The guide goes on from +z, over the middle of the bone. Lengths are in mm.
local mc = require "mooncube"

local output, bone_path, samples = arg[1] or "build/guide.stl", arg[2] or "-", tonumber(arg[3]) or 256
local GAP, WALL, LENGTH, DRILL, KERF = 0.3, 4, 36, 1.6, 1.2

---The end of a thigh bone, roughly: a shaft that flares into two knuckles.
---@return mc.Mesh
local function make_bone()
  local function ball(x, y, z, radius) return mc.sqrt(x * x + y * y + z * z) - radius end
  local bone = mc.sample(function(x, y, z)
    local shaft = ball(x - x:clamp(-34, 18), y, z + mc.sin(x / 14), 7)
    local knuckles = ball(x - 20, mc.abs(y) - 7, z, 11)
    return -3 * mc.log(mc.exp(-shaft / 3) + mc.exp(-knuckles / 3))
  end, { shape = { 0.5 * samples, 0.25 * samples, 0.25 * samples }, min = { -46, -24, -18 }, max = { 38, 24, 18 } })
  bone.unit = "mm"
  return bone:marching_cubes(0, { inside = "below" })
end

local bone = bone_path == "-" and make_bone() or mc.load_mesh(bone_path)
local low, high = bone:bounds()
assert(low and high, "the bone has no vertices")

-- The block reaches down to the bone's middle only: any lower, and it could not be lifted off.
local middle = { (low[1] + high[1]) / 2 + LENGTH / 4, (low[2] + high[2]) / 2, (low[3] + high[3]) / 2 + 1 }
local block_low = { middle[1] - LENGTH / 2, low[2] - WALL, middle[3] }
local block_high = { middle[1] + LENGTH / 2, high[2] + WALL, high[3] + WALL }

local seat = mc.bvh(bone:offset(GAP, { spacing = 2 * LENGTH / samples }))
local field = mc.sample(function(x, y, z)
  local block = mc.maximum(block_low[1] - x, x - block_high[1]):maximum(mc.maximum(block_low[2] - y, y - block_high[2]))
    :maximum(mc.maximum(block_low[3] - z, z - block_high[3]))
  local along, across = x - middle[1], y - middle[2]
  local drills = mc.sqrt((mc.abs(along) - LENGTH / 3) ^ 2 + across ^ 2) - DRILL
  local slot = mc.maximum(mc.abs(along) - KERF / 2, mc.abs(across) - (high[2] - low[2]) / 3)
  return mc.maximum(block, -seat:signed_distance(mc.stack({ x, y, z }, -1)):minimum(drills):minimum(slot))
end, {
  shape = { samples / 2, samples / 2, samples / 4 }, dtype = "float32",
  min = { block_low[1] - 1, block_low[2] - 1, block_low[3] - 1 },
  max = { block_high[1] + 1, block_high[2] + 1, block_high[3] + 1 },
})
field.frame, field.unit = bone.frame, bone.unit
local guide = field:marching_cubes(0, { inside = "below", closed = true }):largest()
guide:save(output)
local preview = output:gsub("%.%w+$", "") .. ".png"
guide:render(preview, { view = { -0.7, -0.5, -0.8 } }) -- from below, where the bone sits

print(("%d triangles, %s, %.0f mm^3"):format(#guide.faces, guide:is_closed() and "closed" or "open", guide:volume()))
print(("Least gap to the bone: %.2f mm"):format(mc.bvh(bone):signed_distance(guide.vertices):min():item()))
print("Saved " .. output)
print("Drew " .. preview)
