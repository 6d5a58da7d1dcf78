---The script that embed.c runs. It is given the address of a cube of floats, and the cube's side.
local mc = require "mooncube"

local address, side = ...
local samples = mc.wrap(address, { side, side, side }, { dtype = "float32" })

samples:assign(samples:clamp(-2, 2)) -- in the host's own memory
local mesh = mc.marching_cubes(samples, 0)
return mesh.vertices, mesh.faces
