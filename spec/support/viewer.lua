-- Starts `mooncube view`, and speaks HTTP to programs on the loopback address.
local command = require "spec.support.command"
local dkjson = require "dkjson"
local ffi = require "ffi"
local files = require "spec.support.files"
local process = require "spec.support.process"
local socket = require "socket"

local viewer = {}

local PATIENCE_SECONDS = 60

-- Sends a request, and gives its socket. Options: `method`, `headers` (false leaves one out) and `body`.
function viewer.send(port, path, options)
  options = options or {}
  local headers = { Host = "127.0.0.1:" .. port, Connection = "close" }
  headers["Content-Length"] = options.body and #options.body
  for name, value in pairs(options.headers or {}) do headers[name] = value or nil end
  local lines = { ("%s %s HTTP/1.1"):format(options.method or "GET", path) }
  for name, value in pairs(headers) do lines[#lines + 1] = name .. ": " .. value end
  local client = assert(socket.connect("127.0.0.1", port))
  client:settimeout(PATIENCE_SECONDS)
  client:send(table.concat(lines, "\r\n") .. "\r\n\r\n" .. (options.body or ""))
  return client
end

-- Gives { status, headers, body }, with the headers' names in lower case; the status is nil if there was no answer.
function viewer.receive(client)
  local answer = { status = tonumber((client:receive() or ""):match("^%S+ (%d+)")), headers = {} }
  for line in function() return (client:receive() or ""):match(".+") end do
    local name, value = line:match("^(.-):%s*(.*)$")
    answer.headers[name:lower()] = value
  end
  local length = tonumber(answer.headers["content-length"]) or 0
  answer.body = length > 0 and client:receive(length) or ""
  client:close()
  return answer
end

function viewer.request(port, path, options) return viewer.receive(viewer.send(port, path, options)) end

function viewer.is_built() return files.exists(files.build .. "/libmooncube_view.so") end

local Server = {}
Server.__index = Server

-- `words` is shell text.
function viewer.start(folder, words, env)
  local program = process.start(command.program .. " view " .. words, { cwd = folder, env = env })
  local address = program.output:read() or ""
  local port, token = address:match("^http://127%.0%.0%.1:(%d+)/(%x+)/$")
  if not port then error(address .. select(2, program.stop()), 2) end
  return setmetatable({ address = address, port = tonumber(port), token = token, stop = program.stop }, Server)
end

function Server:send(route, options) return viewer.send(self.port, "/" .. self.token .. "/" .. route, options) end

function Server:get(route, options) return viewer.receive(self:send(route, options)) end

function Server:body(route)
  local answer = self:get(route)
  assert(answer.status == 200, answer.body)
  return answer.body
end

function Server:json(route) return (dkjson.decode(self:body(route))) end

-- The header of a packet, and the bytes after it.
function viewer.read_packet(bytes)
  local length = ffi.cast("const uint32_t *", bytes)[0]
  return dkjson.decode(bytes:sub(5, 4 + length)), bytes:sub(5 + length)
end

function Server:packet(route) return viewer.read_packet(self:body(route)) end

return viewer
