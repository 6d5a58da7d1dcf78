local command = require "spec.support.command"
local files = require "spec.support.files"
local mc = require "mooncube"
local process = require "spec.support.process"

describe("a job that writes a file, and that nothing waits for", function()
  local folder

  local PRELUDE = [[
    mc = require "mooncube"
    ASYNC, field = { async = true }, mc.random.uniform({ 24, 24, 24 }, { seed = 1, device = "cpu" })
    mesh = mc.marching_cubes(field, 0.5)
  ]]
  local luajit, tarantool = process.quote(process.luajit), files.root .. "/.tools/hosts/bin/tarantool"
  local RUN = command.program .. " run script.lua"
  -- A command, and its status after a failure.
  local RUNNERS = {
    ["in LuaJIT"] = { luajit .. " script.lua", 0 },
    ["at os.exit"] = { luajit .. " -e 'dofile[[script.lua]] os.exit(0)'", 0 },
    ["in mooncube run"] = { RUN, 1 },
    ["in the REPL"] = { command.program .. " repl <script.lua", 1 },
    ["in Tarantool #nosanitize"] = files.exists(tarantool) and { process.quote(tarantool) .. " script.lua", 0 } or nil,
  }

  local function run(runner, script)
    folder = files.temp_dir()
    files.write(folder .. "/script.lua", PRELUDE .. script .. "\n")
    return process.run(runner, { cwd = folder, timeout = 60 })
  end

  for where, runner in pairs(RUNNERS) do
    it("is finished, whether its handle is kept or collected, " .. where, function()
      local field = mc.random.uniform({ 24, 24, 24 }, { seed = 1, device = "cpu" })
      local expected = mc.marching_cubes(field, 0.5):encode("obj")
      local result = run(runner[1], [[
        for n = 1, 6 do mesh:save(n .. ".obj", ASYNC) end; collectgarbage()
        kept = { mesh:save("7.obj", ASYNC), mc.mesh_to_file(field, 0.5, "8.obj", ASYNC) }]])
      assert.same({ 0, "" }, { result.status, result.output })
      for n = 1, 8 do assert.is_true(expected == files.read(("%s/%d.obj"):format(folder, n))) end
    end)

    it("has its failure told once, unless it was raised or the job cancelled, " .. where, function()
      local result = run(runner[1], [[
        do mesh:save("absent/dropped.stl", ASYNC) end; collectgarbage()
        polled = mesh:save("absent/polled.stl", ASYNC); repeat until polled:done()
        raised = mesh:save("absent/raised.stl", ASYNC); assert(not pcall(raised.wait, raised))
        mesh:save("absent/cancelled.stl", ASYNC):cancel();
        kept = mc.mesh_to_file(field, 0.5, "absent/kept.stl", ASYNC)]])
      local told = {}
      for name in result.stderr:gmatch('mooncube: "absent/(%a+).stl" was not saved[^\n]*No such file') do
        told[#told + 1] = name
      end
      table.sort(told)
      assert.same({ runner[2], { "dropped", "kept", "polled" } }, { result.status, told })
    end)
  end

  it("is finished after an error in the script, and given up at Ctrl-C", function()
    assert.equal(1, run(RUN, 'mesh:save("a.obj", ASYNC) error("stop")').status)
    assert.is_true(files.exists(folder .. "/a.obj"))
    local interrupting = ([[truncate -s 64G hole.raw; %s & pid=$!
      until [ -e started ] || ! kill -0 $pid; do sleep 0.01; done; kill -INT $pid; wait $pid]]):format(RUN)
    local result = run(interrupting, [[
      mc.mesh_to_file("hole.raw", 1, "a.ply",
        { shape = { 1024, 1024, 65536 }, dtype = "uint8", max_memory = "64M", async = true })
      io.open("started", "w"):close()]])
    assert.equal(130, result.status, result.output)
    assert.same({ "hole.raw", "script.lua", "started" }, files.list(folder))
  end)
end)
