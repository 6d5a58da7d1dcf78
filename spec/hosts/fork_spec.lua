-- CUDA does not survive a fork. The child must be told so, and must leave the parent's driver alone.
local process = require "spec.support.process"
local servers = require "spec.support.hosts.servers"

local SCRIPT = [[
local ffi, mc = require "ffi", require "mooncube"
ffi.cdef "int fork(void); int waitpid(int, int *, int); unsigned alarm(unsigned);"
io.stdout:setvbuf("line")

local GPU = { device = "cuda" }
local function on_gpu(shape) return mc.random.uniform(shape, { seed = 1 }):to("cuda"):eval() end
local cube, square, small, spare = on_gpu({ 8, 8, 8 }), on_gpu({ 64, 64 }), on_gpu({ 5, 3, 3 }), on_gpu({ 9 })
local unwritten, lazy = on_gpu({ 4 }), cube * 3
local fill = mc.kernel(function(a) a[mc.tid()] = 1 end)
fill:launch({ 4 }, unwritten)
local doubled = (cube * 2):eval() -- so that the child finds code loaded and memory cached
doubled:free()
local first = cube:get(1, 1, 1)

local uses = {
  create = function() mc.zeros({ 3 }, GPU):eval() end,
  choose = function() mc.set_device("cuda") end,
  upload = function() mc.ones({ 3 }):to("cuda"):eval() end,
  download = function() cube:to("cpu"):eval() end,
  read = function() cube:get(1, 1, 1) end,
  write = function() unwritten:set(1, 2) end,
  assign = function() unwritten:assign(2) end,
  cached = function() (cube * 2):eval() end,
  expression = function() (square:sin() + 1):eval() end,
  inherited = function() lazy:eval() end,
  reduce = function() cube:sum():eval() end,
  sort = function() square:sort():eval() end,
  small_matrices = function() small:inverse():eval() end,
  dense_matrices = function() square:matmul(square):eval() end,
  kernel = function() fill:launch({ 4 }, unwritten) end,
  mesh = function() mc.marching_cubes(cube, 0.5) end,
  job = function() mc.marching_cubes(cube, 0.5, { async = true }):wait() end,
}

local child = ffi.C.fork()
if child == 0 then
  ffi.C.alarm(60)
  for name, use in pairs(uses) do print("use " .. name, select(2, pcall(use))) end
  spare:free()
  mc.release_memory()
  mc.synchronize()
  print("child", table.concat(mc.devices(), " "), (mc.ones({ 1e6 }) * 2):sum():item())
  os.exit(0)
end
local status = ffi.new("int[1]", -1)
ffi.C.waitpid(child, status, 0)
print("parent", status[0], cube:copy():eval().device, cube:get(1, 1, 1) == first)
]]

servers.with_cuda("a child forked after CUDA started #nosanitize", function(env)
  it("is told so at every use, and works on the CPU while its parent keeps the GPU", function()
    local output, count = process.check({ process.luajit, "-e", SCRIPT }, { env = env }), 0
    for line in output:gmatch("use %S+\t[^\n]*") do
      assert.matches("cuda:0 is not available in a process forked after CUDA started", line, 1, true)
      count = count + 1
    end
    assert.equal(17, count, output)
    assert.matches("\nchild\tcpu\t2000000\nparent\t0\tcuda[:0]*\ttrue\n$", output)
  end)
end)
