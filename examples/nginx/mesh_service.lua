---The handlers of nginx.conf: POST a volume, and get its surface as GLB.
local mc = require "mooncube"
local ngx = require "ngx"
local semaphore = require "ngx.semaphore"

local MAX_VOLUME_BYTES, MAX_MEMORY = 64 * 2 ^ 20, 512 * 2 ^ 20
local PATIENCE_SECONDS = 30
local FORMATS = { nii = true, ["nii.gz"] = true, npy = true, ["npy.gz"] = true, mrc = true, ["mrc.gz"] = true }
local FLAGS = { ["true"] = true, ["false"] = false }

-- A small volume of noise can have a huge surface. Each worker inherits the limit.
mc.set_memory_limit(MAX_MEMORY)

-- A worker meshes one volume at a time, so a request that runs out of memory has only itself to blame.
local turn, stage = nil, "idle"

local service = {}

---@param status integer
---@param message string
local function refuse(status, message) error({ status = status, message = message }) end

---@return { format: string, level: number, closed: boolean }
local function read_query()
  local query = ngx.req.get_uri_args()
  local level, closed = tonumber(query.level), FLAGS[query.closed or "false"]
  for name in pairs(query) do
    if name ~= "format" and name ~= "level" and name ~= "closed" then
      refuse(400, "the only parameters are format, level and closed")
    end
  end
  if not FORMATS[query.format] then refuse(415, "format must be nii, npy or mrc, with or without .gz") end
  if not level or level - level ~= 0 then refuse(400, "level must be a finite number") end
  if closed == nil then refuse(400, "closed must be true or false") end
  return { format = query.format, level = level, closed = closed }
end

---@return string
local function body()
  local small, path = ngx.req.get_body_data(), ngx.req.get_body_file()
  if small then return small end
  if not path then refuse(400, "the body is empty") end
  local file = assert(io.open(path, "rb"))
  local bytes, failure = file:read("*a")
  file:close()
  return (assert(bytes, failure))
end

---Runs a job. Of a failure that the volume caused, the client gets the cause, without the script's name before it.
---@param name string
---@param status integer for such a failure
---@param start fun(): mc.Job
---@return any
local function run(name, status, start)
  stage = name
  local ok, result = pcall(function() return start():wait() end)
  if ok then return result end
  local cause = result:match(name .. ": (.*)")
  if not cause or cause:find("cuda:%d") or cause:find("^MOONCUBE_") then error(result, 0) end
  if cause:find("max_bytes") then
    refuse(413, ("the volume is larger than %d MiB"):format(MAX_VOLUME_BYTES / 2 ^ 20))
  end
  if cause:find("pass the limit") then refuse(413, "the surface is too large; smooth or crop the volume") end
  if cause:find("out of memory") then error(result, 0) end
  refuse(status, cause)
end

---@param query table
---@return string glb
local function convert(query)
  local bytes = body()
  local scan = run("decode_volume", 400, function()
    return mc.decode_volume(bytes, query.format, { max_bytes = MAX_VOLUME_BYTES, async = true })
  end)
  local mesh = run("marching_cubes", 422, function()
    return mc.marching_cubes(scan, query.level, { closed = query.closed, async = true })
  end)
  scan.data:free() -- sooner than the collector would
  local glb = run("encode", 422, function() return mesh:encode("glb", { async = true }) end)
  mesh.vertices:free()
  mesh.faces:free()
  return glb
end

---@return string glb
local function handle()
  if ngx.req.get_method() ~= "POST" then
    ngx.header["Allow"] = "POST"
    refuse(405, "POST the volume")
  end
  local query = read_query()
  ngx.req.read_body()
  turn = turn or assert(semaphore.new(1))
  if not turn:wait(PATIENCE_SECONDS) then refuse(503, "the server is busy") end
  local ok, result = pcall(convert, query)
  stage = "idle"
  turn:post()
  if not ok then error(result, 0) end
  return result
end

---@param status integer
---@param kind string
---@param bytes string
local function answer(status, kind, bytes)
  ngx.status = status
  ngx.header["Content-Type"], ngx.header["Content-Length"] = kind, #bytes
  ngx.print(bytes)
end

---POST /mesh?format=nii.gz&level=100&closed=true
function service.mesh()
  local ok, result = pcall(handle)
  if ok then return answer(200, "model/gltf-binary", result) end
  ngx.req.discard_body()
  if type(result) == "table" then return answer(result.status, "text/plain", result.message .. "\n") end
  ngx.log(ngx.ERR, result)
  return answer(500, "text/plain", "the server failed; its log says why\n")
end

---GET /status gives what this worker is doing, and the bytes that its arrays take.
function service.status()
  answer(200, "application/json", ('{"stage":"%s","live_bytes":%d}\n'):format(stage, mc.stats().live_bytes))
end

return service
