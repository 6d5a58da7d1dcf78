-- Starts and stops the servers that tools/hosts unpacks.
local busted = require "busted"
local devices = require "spec.support.devices"
local files = require "spec.support.files"
local process = require "spec.support.process"
local socket = require "socket"

local servers = { root = files.root .. "/.tools/hosts" }

function servers.program(name) return servers.root .. "/bin/" .. name end

-- A describe block that is pending without the program. The servers are not built with the sanitizers.
function servers.describe(name, body)
  busted.describe(name .. " #nosanitize", function()
    if files.exists(servers.program(name)) then
      body()
    else
      busted.pending(name .. " is not there; tools/hosts fetches it")
    end
  end)
end

-- Calls `body(env)` in a describe block, with the variables under which CUDA starts: on a GPU or on the idle driver.
function servers.with_cuda(name, body)
  local driver = files.build .. "/idle_driver"
  if devices.has_gpu or not files.exists(driver) then return devices.on_gpu(name, function() body({}) end) end
  busted.describe(name, function()
    body({ LD_LIBRARY_PATH = driver .. ":" .. (os.getenv("LD_LIBRARY_PATH") or "") })
  end)
end

-- Gives the first true result of `probe`.
function servers.await(what, probe)
  local deadline = socket.gettime() + 120
  repeat
    local result = probe()
    if result then return result end
    socket.sleep(0.005)
  until socket.gettime() > deadline
  error("gave up waiting for " .. what, 2)
end

-- The shell stops the server when its own input ends, so none outlives a spec that crashes or is killed.
local KEEPER = [[
(%s </dev/null >output 2>&1 & echo $! >pid; wait $!; echo $? >ended) &
trap '' HUP INT TERM; read -r _
test -e ended || kill "$(cat pid)"
for _ in $(seq 400); do test -e ended && break; sleep 0.05; done
test -e ended || kill -KILL "$(cat pid)"; wait]]

local Server = {}
Server.__index = Server

-- What the server has written to a file in its folder.
function Server:read(name)
  local path = self.folder .. "/" .. name
  return files.exists(path) and files.read(path) or ""
end

-- Raises unless the server ends well.
function Server:stop()
  self.keeper:close()
  assert(self:read("ended") == "0\n", "the server ended with " .. self:read("ended") .. self:read("output"))
end

-- Runs a list of words in `folder`, until `is_ready(server)`.
function servers.start(folder, command, env, is_ready)
  local words = { "env" }
  for name, value in pairs(env) do words[#words + 1] = process.quote(name .. "=" .. value) end
  for _, word in ipairs(command) do words[#words + 1] = process.quote(word) end
  local script = ("cd %s || exit\n"):format(process.quote(folder)) .. KEEPER:format(table.concat(words, " "))
  local server = setmetatable({ folder = folder, keeper = assert(io.popen(script, "w")) }, Server)
  local ok, failure = pcall(servers.await, command[1], function()
    assert(server:read("ended") == "", "the server did not start")
    return is_ready(server)
  end)
  if not ok then
    server.keeper:close()
    error(failure .. "\n" .. server:read("output"), 2)
  end
  return server
end

return servers
