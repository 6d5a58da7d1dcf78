-- Runs examples/nginx on a free port, and speaks enough HTTP to it to do so badly as well.
local files = require "spec.support.files"
local process = require "spec.support.process"
local servers = require "spec.support.hosts.servers"
local socket = require "socket"

local nginx = {}

local PROBES = [[
keepalive_requests 100000;
location = /workout { content_by_lua_block { ngx.print(require("spec.support.workout")(ngx.var.arg_device)) } }
location = /probe { content_by_lua_block { ngx.print(package.loaded.probe()) } }
location = /settle { content_by_lua_block { ngx.print(require("spec.support.footprint")()) } }
]]

local function free_port()
  local listener = assert(socket.bind("127.0.0.1", 0))
  local _, port = listener:getsockname()
  listener:close()
  return port
end

local function replace(text, pattern, with)
  local result, count = text:gsub(pattern, function() return with end)
  assert(count > 0, pattern)
  return result
end

-- Options: `env`; `patience`, the seconds that a volume may queue; `init`, Lua that the master runs before it forks.
-- That may set package.loaded.probe to a function, whose result a worker serves at /probe.
function nginx.start(options)
  options = options or {}
  local folder, port = files.temp_dir(), free_port()
  local conf = replace(files.read("examples/nginx/nginx.conf"), "/usr/lib/nginx", servers.root .. "/usr/lib/nginx")
  conf = replace(conf, "listen 127.0.0.1:8080;", ("listen 127.0.0.1:%d;\n%s"):format(port, PROBES))
  conf = replace(conf, "init_by_lua_block {", "init_by_lua_block { " .. (options.init or ""))
  files.write(folder .. "/nginx.conf", conf)
  local service = files.read("examples/nginx/mesh_service.lua")
  if options.patience then
    service = replace(service, "PATIENCE_SECONDS = %d+", "PATIENCE_SECONDS = " .. options.patience)
  end
  files.write(folder .. "/mesh_service.lua", service)

  local env = { LUA_PATH = servers.root .. "/usr/share/lua/5.1/?.lua;" .. package.path, MOONCUBE_CACHE = folder
    .. "/cache" }
  for name, value in pairs(options.env or {}) do env[name] = value end
  -- Under root, workers would become a user who may not read the checkout.
  local user = process.check({ "id", "-u" }) == "0\n" and "user root;" or ""
  local command = { servers.program("nginx"), "-p", folder, "-c", "nginx.conf", "-g", "daemon off;" .. user }
  -- nginx writes this file once the port is its own.
  local server = servers.start(folder, command, env, function(started) return started:read("nginx.pid") ~= "" end)
  server.port = port
  return server
end

function nginx.connect(server)
  local connection = assert(socket.connect("127.0.0.1", server.port))
  connection:settimeout(120)
  connection:setoption("tcp-nodelay", true)
  return connection
end

-- A GET, or with a body a POST, which may claim another length.
function nginx.request(target, body, length)
  local head = "%s %s HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n"
  return head:format(body and "POST" or "GET", target, length or #(body or "")) .. (body or "")
end

-- Gives { status, headers, body }, with the headers' names in lower case.
function nginx.receive(connection)
  local answer = { status = tonumber(assert(connection:receive()):match("^HTTP/1.1 (%d+)")), headers = {} }
  for line in function() return assert(connection:receive()):match(".+") end do
    local name, value = line:match("^(.-): (.*)")
    answer.headers[name:lower()] = value
  end
  if answer.headers["content-length"] then
    answer.body = assert(connection:receive(tonumber(answer.headers["content-length"])))
    return answer
  end
  answer.body = ""
  repeat
    local size = tonumber(assert(connection:receive()), 16)
    answer.body = answer.body .. assert(connection:receive(size + 2)):sub(1, size)
  until size == 0
  return answer
end

-- One request on a connection of its own.
function nginx.ask(server, ...)
  local connection = nginx.connect(server)
  assert(connection:send(nginx.request(...)))
  local answer = nginx.receive(connection)
  connection:close()
  return answer
end

return nginx
