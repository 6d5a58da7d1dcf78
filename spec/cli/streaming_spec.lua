local command = require "spec.support.command"
local devices = require "spec.support.devices"
local files = require "spec.support.files"
local mc = require "mooncube"
local process = require "spec.support.process"
local streams = require "spec.support.streams"

describe("mooncube mesh, streaming", function()
  local folder

  local function run(words, env) return command.run(folder, "mesh " .. words, env) end
  local function shell(script) return process.run(script, { cwd = folder, timeout = 60 }) end
  local function record(words, env)
    local result = run(words .. " --json", env)
    assert.equal(0, result.status, result.output)
    return command.records(result.stdout)[1]
  end
  local function same(a, b) streams.assert_same_file(folder .. "/" .. a, folder .. "/" .. b) end
  local function mock(name) return ("%s/spec/native/lib%s.so"):format(files.build, name) end

  before_each(function()
    folder = files.temp_dir()
    streams.scan({ 40, 30, 50 }):save(folder .. "/a.nii.gz")
  end)
  after_each(function() files.remove(folder) end)

  devices.each(function(device)
    it("writes and reports what it does in memory", function()
      for _, words in ipairs({
        "", "--smooth 1.5 --closed --crop 2:-3,:,5:40 --frame LPS", "--level 10 --inside below --ascii --spacing 2",
        "--level 1e6",
      }) do
        words = ("a.nii.gz --device %s %s"):format(device, words)
        local whole, streamed = record(words .. " -o whole.ply"), record(words .. " -o part.ply --max-memory 8M")
        same("whole.ply", "part.ply")
        assert.same({ true }, { streamed.streamed, whole.streamed })
        for _, key in ipairs({ "level", "vertices", "triangles", "status", "warning", "range" }) do
          assert.same(whole[key], streamed[key])
        end
      end
    end)
  end)

  it("takes a batch, goes on after a failure, and resumes", function()
    assert.equal(0, shell("head -c 90000 a.nii.gz >b.nii.gz; cp a.nii.gz c.nii.gz").status)
    local words = "?.nii.gz --level 0 -o out/{name}.stl --max-memory 32M --json --resume"
    local result = run(words)
    assert.equal(1, result.status)
    assert.matches('b.nii.gz', command.records(result.stdout)[2].error, 1, true)
    assert.same({ "a.stl", "c.stl" }, files.list(folder .. "/out"))
    assert.equal(0, shell("cp a.nii.gz b.nii.gz").status)
    local records = command.records(run(words).stdout)
    assert.same({ "skipped", "done", "skipped" }, { records[1].status, records[2].status, records[3].status })
    same("out/a.stl", "out/b.stl")
  end)

  it("refuses what cannot stream, and a limit that is too small", function()
    for words, text in pairs({
      ["--max-memory 1G --largest"] = "--largest needs the whole mesh",
      ["--max-memory 1G --simplify 0.5"] = "--simplify needs the whole mesh",
      ["--max-memory 1G --preview a.png"] = "--preview needs the whole mesh",
      ["--max-memory lots"] = "a size such as 256M",
    }) do
      local result = run("a.nii.gz -o a.ply " .. words)
      assert.equal(2, result.status)
      assert.matches(text, result.stderr, 1, true)
    end
    local result = run("a.nii.gz -o a.ply --max-memory 100K")
    assert.equal(1, result.status)
    assert.same({ "a.nii.gz" }, files.list(folder))
    assert.is_true(record("a.nii.gz -o a.ply --max-memory " .. result.stderr:match("need (%d+M)")).streamed)
  end)

  it("shows how far it is on a terminal", function()
    local line = command.program .. " mesh a.nii.gz -o a.stl --max-memory 32M"
    local result = shell("TERM=xterm script -qec " .. process.quote(line) .. " /dev/null")
    assert.matches("%] 0/1[^\n]-  streaming a.nii.gz", result.stdout)
    assert.matches("^a.stl: [^\27\n]+\n$", (result.stdout:gsub("[^\n]*\r\27%[K", "")))
  end)

  if not files.exists(mock("other_cgroups")) then
    pending("needs a build with MOONCUBE_TESTS to mock cgroups and a file system")
    return
  end

  describe("by itself #nosanitize", function()
    local function limited(entry, limit_path, bytes)
      local root = files.temp_dir()
      process.check({ "mkdir", "-p", root .. "/proc/self", root .. limit_path:match("^(.*)/") })
      files.write(root .. "/proc/self/cgroup", entry)
      files.write(root .. limit_path, bytes .. "\n")
      return { LD_PRELOAD = mock("other_cgroups"), CGROUP_ROOT = root }
    end

    it("when the volume would not fit in a cgroup above its own", function()
      local field = mc.zeros({ 200, 256, 256 }, { dtype = "float32", device = "cpu" })
      field:slice({ 5, 190 }, { 5, 9 }, { 5, 9 }):assign(1)
      mc.save(field, folder .. "/b.npy")
      local words, new = "b.npy --level 0.5 --device cpu -o ", "/sys/fs/cgroup/job/memory.max"
      assert.is_nil(record(words .. "whole.ply", limited("0::/job/step\n", new, "max")).streamed)
      assert.is_true(record(words .. "new.ply", limited("0::/job/step\n", new, 2 ^ 25)).streamed)
      local old = limited("5:cpu:/\n4:memory:/job/step\n", "/sys/fs/cgroup/memory/job/memory.limit_in_bytes", 2 ^ 25)
      assert.is_true(record(words .. "old.ply", old).streamed)
      same("whole.ply", "new.ply")
    end)

    it("when the mesh turns out not to fit", function()
      mc.save(mc.random.uniform({ 100, 100, 100 }, { seed = 1, dtype = "float32" }), folder .. "/b.npy")
      local words = "b.npy --level 0.5 --device cpu -o "
      record(words .. "whole.ply")
      assert.is_true(record(words .. "part.ply", limited("0::/\n", "/sys/fs/cgroup/memory.max", 2 ^ 25)).streamed)
      same("whole.ply", "part.ply")
    end)
  end)

  -- The input is a hole of 64 GiB, so the command is far from its end.
  for case, how in pairs({ { "KILL", 9 }, { "INT", 2 }, { "TERM", 15, "no_unnamed_files" } }) do
    it(("leaves nothing after SIG%s, case %d #nosanitize"):format(how[1], case), function()
      local result = shell(([[
        mkdir out; truncate -s 64G hole.raw
        %s %s mesh hole.raw --shape 1024,1024,65536 --dtype uint8 --level 1 --max-memory 64M -o out/{name}.ply & pid=$!
        while kill -0 $pid && [ $(ls -l /proc/$pid/fd | grep -c '/out/[#.]') -lt 2 ]; do sleep 0.01; done
        kill -%s $pid; wait $pid
      ]]):format(how[3] and "LD_PRELOAD=" .. process.quote(mock(how[3])) or "", command.program, how[1]))
      assert.equal(128 + how[2], result.status)
      assert.same({}, files.list(folder .. "/out"))
    end)
  end
end)
