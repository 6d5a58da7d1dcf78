-- A script that makes the library generate every kind of device source. It checks no result.
local mc = require "mooncube"
mc.set_device("cuda")

local cube = mc.ones({ 48, 48, 64 }, { dtype = "float32" }):eval()
cube:slice({}, {}, { 2, -1, 3 }):astype("float16"):astype("int16"):bitcast("uint16"):copy():eval()
mc.empty({ 64, 48, 48 }):assign(cube:permute({ 3, 2, 1 }))
mc.marching_cubes(cube, 0.5)
mc.marching_cubes(cube:astype("int64"), 1, { closed = true, normals = true, mask = cube, index_base = 2 ^ 40 })
mc.marching_cubes(mc.ones({ 2048, 2048, 1024 }, { dtype = "uint8" }), 1, { normals = true })
print(mc.stats().compilations)
