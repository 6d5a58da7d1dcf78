-- examples/tarantool, in Debian's Tarantool.
local devices = require "spec.support.devices"
local files = require "spec.support.files"
local json = require "dkjson"
local mc = require "mooncube"
local process = require "spec.support.process"
local servers = require "spec.support.hosts.servers"

local TARANTOOL, EXAMPLE = servers.program("tarantool"), files.root .. "/examples/tarantool/"

-- The example, with one more procedure.
local SERVER = ([[
package.path = %q .. "?.lua;" .. package.path
require("procedures").workout = require "spec.support.workout"
dofile(%q)
]]):format(EXAMPLE, EXAMPLE .. "server.lua")

local CLIENT = [[
local server = require("net.box").connect(os.getenv("ADDRESS"), { user = "analyst", password = os.getenv("PASSWORD") })
local function call(name, ...) return server:call(name, { ... }) end
print(require("json").encode((function() %s end)()))
os.exit(0)
]]

local function start(device)
  local folder, password = files.temp_dir(), process.check("od -An -N16 -tx8 /dev/urandom"):gsub("%s", "")
  local env = { PASSWORD = password, MOONCUBE_DEVICE = device, MOONCUBE_CACHE = folder .. "/cache" }
  local command = { TARANTOOL, files.write(folder .. "/server.lua", SERVER), folder, "127.0.0.1:0" }
  local function address(server) return server:read("output"):match("listening on (%S+)\n") end
  local server = servers.start(folder, command, env, address)
  server.client_env = { PASSWORD = password, ADDRESS = address(server) }
  return server
end

-- Runs Lua in a client, where `call` calls a procedure, and gives what it returns.
local function ask(server, source)
  local script = files.write(server.folder .. "/client.lua", CLIENT:format(source))
  return (json.decode(process.check({ TARANTOOL, script }, { env = server.client_env })))
end

servers.describe("tarantool", function()
  devices.each(function(device)
    local server
    before_each(function() server = start(device) end)
    after_each(function() server:stop() end)

    it("runs kernels, expressions, matrices, gradients and meshes on a fiber", function()
      assert.equal("ok", ask(server, ("return call('workout', %q)"):format(device)))
    end)

    it("gives the scores and axes of a table small enough to work by hand", function()
      local loaded, scored, axes = unpack(ask(server, [[
        call("add_rows", { { 1, 9, 2, 7 }, { 2, 9, 4, 7 }, { 5, 11, 4, 7 }, { 9, 11, 6, 7 } })
        return { call("load_rows"), call("zscore"), call("pca") }
      ]]))
      assert.same({ 4, 3 }, loaded.shape)
      assert.same({ 10, 4, 7 }, scored.mean)
      assert.is_true(mc.allclose(mc.array(scored.deviation), mc.array({ 1, 2 ^ 0.5, 0 })))
      local half = 0.5 ^ 0.5 -- the correlation too
      assert.is_true(mc.allclose(mc.array(axes.variances), mc.array({ 1 + half, 1 - half, 0 })))
      assert.is_true(mc.allclose(mc.array(axes.axes[1]):abs(), mc.array({ half, half, 0 })))
    end)

    it("raises for bad data, and goes on", function()
      local results = ask(server, [[
        local function failure(...) return tostring(select(2, pcall(call, ...))) end
        local results = { failure("load_rows"), failure("pca"), failure("mesh_volume", "a", 1) }
        call("add_rows", { { 1, 1, 2 }, { 2, 1 } })
        call("put_slice", "a", 1, { 2, 2 }, "uint8", "\2\0\0")
        call("put_slice", "b", 1, { 1, 1 }, "uint8", "\2")
        call("put_slice", "b", 3, { 1, 1 }, "uint8", "\2")
        results[4], results[5], results[6] = failure("load_rows"), failure("mesh_volume", "a", 1),
          failure("mesh_volume", "b", 1)
        call("put_slice", "a", 1, { 2, 2 }, "uint8", "\2\0\0\0")
        results[7] = call("mesh_volume", "a", 1).triangles
        return results
      ]])
      for i, cause in ipairs({ "no rows", "zscore first", "no volume", "row 2", "from_string", "lacks slice 2" }) do
        assert.matches(cause, results[i])
      end
      assert.equal(8, results[7])
    end)

    it("analyses a million tuples and meshes a volume, while its timer ticks", function()
      local path = server.folder .. "/ball.glb"
      local output = process.check({ TARANTOOL, EXAMPLE .. "client.lua", path, server.client_env.ADDRESS },
        { env = server.client_env })
      assert.matches("^Loaded 1000000 rows of 4 in [1-9]%d* ticks\n", output)
      assert.matches("Means: 10.0 -3.0 100.0 1.0\nDeviations: 2.0 5.0 0.5 1.0\n", output, 1, true)
      assert.matches("Principal variances: 1.80 1.60 0.40 0.20\n", output, 1, true)

      local scene = json.decode(files.read(path):match("^glTF.-JSON(.*)"))
      local primitive = scene.meshes[1].primitives[1]
      local positions, corners = scene.accessors[primitive.attributes.POSITION + 1],
        scene.accessors[primitive.indices + 1]
      assert.equal(2 * positions.count - 4, corners.count / 3) -- Euler's formula for a sphere
      for axis = 1, 3 do assert.near(2 * 191 / 2.5, positions.max[axis] - positions.min[axis], 0.1) end

      -- A phase may end before a tick is due, so each gets many tries. One that blocked would never see a tick.
      local ticked = ask(server, [[
        local function ticks(count)
          for _ = 1, 500 do
            if count() > 0 then return true end
          end
          return false
        end
        local ticked = {}
        for _, name in ipairs({ "zscore", "pca" }) do ticked[name] = ticks(function() return call(name).ticks end) end
        for _, phase in ipairs({ "read", "mesh", "encode" }) do
          ticked[phase] = ticks(function() return call("mesh_volume", "ball", 0).ticks[phase] end)
        end
        return ticked
      ]])
      assert.same({ zscore = true, pca = true, read = true, mesh = true, encode = true }, ticked)
    end)
  end)
end)
