-- Usage: luajit spec/memory/soak.lua FOLDER
-- Makes seeded calls, bad ones among them, and prints a chunk that gives how much grew after the first fifth.
local Random = require "spec.support.random"
local ffi = require "ffi"
local files = require "spec.support.files"
local mc = require "mooncube"
local native = require "mooncube.core.native"

ffi.cdef [[
struct heap_report { size_t arena, unused[3], mapped, more_unused[2], in_use, rest[2]; };
struct heap_report mallinfo2(void);
int malloc_trim(size_t keep);
]]

local CALLS = 100000
local folder, random = arg[1], Random.new(8)
mc.set_threads(3)

local function noise(...) return mc.random.uniform({ ... }, { seed = random:integer(1, 1e6) }) end
local function cube() return noise(random:integer(3, 9), 5, 6):astype("float32") end
local function surface() return mc.marching_cubes(cube(), 0.5, { closed = true, normals = random:chance(0.5) }) end
local function path(extensions) return folder .. "/a." .. random:pick(extensions) end

local pool = {} -- arrays that outlive a call, so that expressions pile up on them
local function pooled() return pool[random:integer(1, 16)] end
local function keep(a) pool[random:integer(1, 16)] = a end

local shift = mc.kernel(function(x, by, out) out[mc.tid()] = x[mc.tid() + by] end)
local slope = mc.grad(function(x) return (x:sin() * x):sum() end)
local layers = { { weights = noise(4, 8), activation = "tanh" }, { weights = noise(1, 4) } }
local VOLUMES = { "nii", "nii.gz", "nrrd", "mrc" }
for _, extension in ipairs(VOLUMES) do mc.volume(cube()):save(folder .. "/a." .. extension) end
for _, extension in ipairs({ "nii", "nrrd", "tif", "npz", "dcm" }) do
  files.write(folder .. "/bad." .. extension, files.read(folder .. "/a.nrrd"):sub(1, -9))
end

local COMMON = {
  function() keep(noise(8, 8)) end,
  function() keep(pooled() * random:uniform(0, 1) + pooled():cos()) end,
  function() pooled():set(1, 2, 0.5) end,
  function() pooled():assign(pooled():transpose()) end,
  function() return pooled():sum():item() end,
  function() return pooled():argmax(1):totable() end,
  function() return pooled():take({ 2, 2, 1 }):sort():eval() end,
  function() return mc.concat({ pooled(), pooled() }):gt(0.5):find():eval() end,
  function() return pooled():matmul(pooled()):eval() end,
  function() return noise(4, 3, 3):svd() end,
  function() return mc.mlp(pooled(), layers):eval() end,
  function() return shift:launch({ 7 }, noise(8), 1, mc.zeros({ 8 })) end,
  function() return slope(pooled()):eval() end,
  function() return surface():area() end,
  function() return mc.wrap(pooled():copy():pointer(), { 64 }):sum() end,
  function() return mc.from_dlpack(pooled():copy():to_dlpack()) end,
}

local RARE = {
  function() return noise(random:integer(2 ^ 14, 2 ^ 18)):eval():mean():item() end,
  function() return noise(20, 20):qr() end,
  function() return mc.volume(cube()):smooth(1):resample({ spacing = 2 }) end,
  function() return mc.label_meshes((cube() * 3):astype("uint8")) end,
  function() return surface():largest():smooth(1):simplify(0.5) end,
  function() return surface():save(path({ "ply", "stl", "obj", "glb" })) end,
  function() return surface():render(path({ "png" }), { size = 16 }) end,
  function() return mc.volume(cube()):save(path(VOLUMES)) end,
  function() return mc.load_volume(path(VOLUMES)) end,
  function() return mc.save({ a = pooled() }, path({ "npz" })), mc.load(path({ "npz" })) end,
  function() return mc.marching_cubes(cube(), 0.5, { async = true }):wait() end,
  function() return mc.load_volume(path(VOLUMES), { async = true }):fd() end, -- and dropped
  function() return (pooled() + 1):eval({ async = true }):cancel() end,
}

local BAD = {
  function() return pooled() + noise(3) end,
  function() return pooled():take({ 9 }):eval() end,
  function() return pooled():reshape({ 5 }) end,
  function() return mc.zeros({ 2, 3, 3 }):inverse() end,
  function() return mc.empty({ 2 ^ 62, 4 }) end,
  function() return shift:launch({ 8 }, noise(8), 1, mc.zeros({ 8 })), mc.synchronize() end,
  function() return mc.grad(function(x) return x:get(1, 1) end)(pooled()) end,
  function() return mc.marching_cubes(cube(), 0 / 0) end,
  function() return mc.mesh({ { 0, 0, 0 } }, { { 1, 2, 3 } }):area() end,
  function() return mc.load_volume(folder .. "/bad." .. random:pick({ "nii", "nrrd", "tif", "npz", "dcm" })) end,
  function() return mc.load_volume(folder .. "/bad.nrrd", { async = true }):wait() end,
  function() return mc.save(pooled(), folder .. "/absent/a.npy") end,
}

local refused = 0

local function run(count)
  for n = 1, 16 do pool[n] = noise(8, 8) end
  for _ = 1, count do
    if random:chance(0.12) then
      local call = random:pick(BAD)
      assert(not pcall(call), "the call on line " .. debug.getinfo(call, "S").linedefined .. " did not raise")
      refused = refused + 1
    else
      random:pick(random:chance(0.04) and RARE or COMMON)()
    end
  end
  pool = {}
end

local function status_field(name) return tonumber(files.read("/proc/self/status"):match(name .. ":%s*(%d+)")) end

local function measure()
  jit.flush()
  for _ = 1, 8 do mc.release_memory() end -- each collection only halves LuaJIT's own tables
  ffi.C.malloc_trim(0)
  local heap = ffi.C.mallinfo2()
  return {
    native = native.C.mc_native_bytes(),
    lua = collectgarbage("count") * 1024,
    heap = tonumber(heap.in_use + heap.mapped),
    resident = status_field("VmRSS") * 1024,
    descriptors = #files.list("/proc/self/fd"),
  }
end

run(CALLS / 5)
local before = measure()
run(CALLS * 4 / 5)
local after, deadline = measure(), mc.clock() + 10
while after.native > before.native and mc.clock() < deadline do -- a dropped job ends in its own time
  after = measure()
end
io.write(("return { calls = %d, refused = %d, all_threads = %d"):format(CALLS, refused, status_field("Threads")))
for name, amount in pairs(after) do io.write((", %s = %d"):format(name, amount - before[name])) end
print(" }")
