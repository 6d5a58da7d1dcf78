---Stored procedures that leave the server free to do other work. Each heavy one reports the ticks of a 10 ms timer
---that ran meanwhile.
local box = require "box"
local ffi = require "ffi"
local fiber = require "fiber"
local mc = require "mooncube"

local BATCH, ASYNC = 2000, { async = true }

local ticks = 0
fiber.create(function()
  while true do
    fiber.sleep(0.01)
    ticks = ticks + 1
  end
end)

local procedures = {}

-- What load_rows and zscore made last.
local rows, scores

---@param tuples number[][] each a positive number that names it, then its measurements
function procedures.add_rows(tuples)
  box.atomic(function()
    for _, tuple in ipairs(tuples) do box.space.rows:replace(tuple) end
  end)
end

---Copies the measurements into an array, a batch at a time. Rows that change meanwhile may be seen either way.
---@return { shape: integer[], ticks: integer }
function procedures.load_rows()
  local start = ticks
  local columns = #assert(box.space.rows.index.id:min(), "there are no rows") - 1
  local buffer, batches, last = ffi.new("double[?]", BATCH * columns), {}, nil
  repeat
    local count = 0
    for _, tuple in ipairs(box.space.rows:select(last, { iterator = "GT", limit = BATCH })) do
      if #tuple ~= columns + 1 then error(("row %s does not hold %d measurements"):format(tuple[1], columns)) end
      for column = 1, columns do buffer[count * columns + column - 1] = tuple[column + 1] end
      count, last = count + 1, tuple[1]
    end
    batches[#batches + 1] = mc.from_string(ffi.string(buffer, count * columns * 8), { count, columns })
    fiber.sleep(0)
  until count < BATCH
  local loaded = mc.concat(batches, 1)
  rows, scores = loaded, nil
  return { shape = loaded.shape, ticks = ticks - start }
end

---Gives each column a mean of 0 and a deviation of 1. A constant one becomes zeros.
---@return { mean: number[], deviation: number[], ticks: integer }
function procedures.zscore()
  local start, data = ticks, assert(rows, "call load_rows first")
  local mean = data:mean(1):eval(ASYNC):wait()
  local deviation = ((data - mean) ^ 2):mean(1):eval(ASYNC):wait():sqrt()
  scores = mc.where(deviation:gt(0), (data - mean) / deviation, 0):eval(ASYNC):wait()
  return { mean = mean:totable(), deviation = deviation:totable(), ticks = ticks - start }
end

---The principal axes of the scores, one in each row, the widest first.
---@return { variances: number[], axes: number[][], ticks: integer }
function procedures.pca()
  local start, data = ticks, assert(scores, "call zscore first")
  local correlation = data:transpose():matmul(data, ASYNC):wait() / #data
  local variances, axes = correlation:eigh(ASYNC):wait()
  return { variances = variances:flip(1):totable(), axes = axes:transpose():flip(1):totable(), ticks = ticks - start }
end

---A volume is kept as one tuple for each x, because a tuple holds at most 1 MB.
---@param name string
---@param x integer from 1
---@param shape integer[] y, z
---@param dtype mc.Dtype
---@param bytes string
function procedures.put_slice(name, x, shape, dtype, bytes)
  box.space.slices:replace({ name, x, shape, dtype, bytes })
end

---@param name string
---@return mc.Array
local function read_volume(name)
  local count, data = box.space.slices:count(name), nil
  if count == 0 then error(("there is no volume %q"):format(name)) end
  for x = 1, count do
    local tuple = box.space.slices:get({ name, x }) or error(("the volume %q lacks slice %d"):format(name, x))
    local shape, dtype, bytes = tuple:unpack(3)
    data = data or mc.empty({ count, unpack(shape) }, { dtype = dtype })
    if dtype ~= data.dtype or table.concat(shape, " ") ~= table.concat(data.shape, " ", 2) then
      error(("slice %d of the volume %q is unlike the first"):format(x, name))
    end
    data[x]:assign(mc.from_string(bytes, shape, { dtype = dtype }))
    fiber.sleep(0)
  end
  return data
end

---@param name string
---@param level number
---@return { glb: string, triangles: integer, ticks: table<string, integer> }
function procedures.mesh_volume(name, level)
  local start = ticks
  local data = read_volume(name)
  local read = ticks
  local mesh = mc.marching_cubes(data, level, { closed = true, async = true }):wait()
  local meshed = ticks
  local glb = mesh:encode("glb", ASYNC):wait()
  return {
    glb = glb,
    triangles = #mesh.faces,
    ticks = { read = read - start, mesh = meshed - read, encode = ticks - meshed },
  }
end

return procedures
