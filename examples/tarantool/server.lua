---Serves procedures.lua to the user "analyst". Usage: PASSWORD=... tarantool server.lua FOLDER [ADDRESS]
package.path = debug.getinfo(1, "S").source:match("^@(.-)[^/]*$") .. "?.lua;" .. package.path
local box = require "box"
local procedures = require "procedures"

local password = assert(os.getenv("PASSWORD"), "set PASSWORD")
box.cfg({ memtx_dir = assert(arg[1], "name a folder for the data"), wal_dir = arg[1], memtx_memory = 512 * 2 ^ 20 })

box.once("schema", function()
  box.schema.space.create("rows"):create_index("id") -- a number, then the measurements
  box.schema.space.create("slices"):create_index("place", { parts = { 1, "string", 2, "unsigned" } })
  box.schema.user.create("analyst")
  box.schema.user.grant("analyst", "read,write", "space", "rows")
  box.schema.user.grant("analyst", "read,write", "space", "slices")
end)
box.schema.user.passwd("analyst", password)

for name, procedure in pairs(procedures) do
  rawset(_G, name, procedure)
  box.schema.func.create(name, { if_not_exists = true })
  box.schema.user.grant("analyst", "execute", "function", name, { if_not_exists = true })
end

box.cfg({ listen = arg[2] or "127.0.0.1:3301" })
print("listening on " .. box.info.listen)
io.stdout:flush()
