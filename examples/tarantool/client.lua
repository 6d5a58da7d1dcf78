---Fills the spaces of server.lua and calls its procedures. Usage: PASSWORD=... tarantool client.lua GLB [ADDRESS]
local mc = require "mooncube"
local net_box = require "net.box"

local ROWS, BATCH, SIDE = 1e6, 5000, 192
local output = assert(arg[1], "name a GLB file to write")
local server = net_box.connect(arg[2] or "127.0.0.1:3301", { user = "analyst", password = os.getenv("PASSWORD") })

-- Two pairs of columns, with correlations of 0.8 and 0.6.
local MIXTURE = { { 2, 4, 0, 0 }, { 0, 3, 0, 0 }, { 0, 0, 0.5, 0.6 }, { 0, 0, 0, 0.8 } }
for first = 1, ROWS, BATCH do
  local values = mc.random.normal({ BATCH, 4 }, { seed = first }):matmul(MIXTURE) + mc.array({ 10, -3, 100, 1 })
  server:call("add_rows", { mc.concat({ mc.arange(first, first + BATCH - 1):unsqueeze(2), values }, 2):totable() })
end

local loaded = server:call("load_rows")
print(("Loaded %d rows of %d in %d ticks"):format(loaded.shape[1], loaded.shape[2], loaded.ticks))
local scored = server:call("zscore")
print(("Means: %.1f %.1f %.1f %.1f"):format(unpack(scored.mean)))
print(("Deviations: %.1f %.1f %.1f %.1f"):format(unpack(scored.deviation)))
print(("Principal variances: %.2f %.2f %.2f %.2f"):format(unpack(server:call("pca").variances)))

local ball = mc.sample(function(x, y, z) return 1 - mc.sqrt(x * x + y * y + z * z) end,
  { shape = { SIDE, SIDE, SIDE }, min = -1.25, max = 1.25, dtype = "float32" }).data
for x = 1, SIDE do server:call("put_slice", { "ball", x, { SIDE, SIDE }, "float32", ball[x]:tobytes() }) end

local meshed = server:call("mesh_volume", { "ball", 0 })
local file = assert(io.open(output, "wb"))
assert(file:write(meshed.glb))
assert(file:close())
print(("Wrote %d triangles to %s"):format(meshed.triangles, output))
os.exit(0)
