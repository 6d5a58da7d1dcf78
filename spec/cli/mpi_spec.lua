local command = require "spec.support.command"
local devices = require "spec.support.devices"
local files = require "spec.support.files"
local mc = require "mooncube"
local process = require "spec.support.process"
local streams = require "spec.support.streams"

-- All ranks are on this machine, and use no network.
local LAUNCHER = "mpirun.openmpi --allow-run-as-root --oversubscribe --mca pml ob1 --mca btl self,vader "
  .. "--mca oob_tcp_if_include lo --mca odls_base_sigkill_timeout 1"

describe("mooncube mesh --mpi #nosanitize", function()
  local folder

  -- `before` is shell text that each rank runs first, with its number in $rank.
  local function line(count, words, before)
    local script = ("rank=$OMPI_COMM_WORLD_RANK; %s\nexec %s mesh --mpi %s"):format(before or "", command.program,
      words)
    return ("%s -n %d sh -c %s"):format(LAUNCHER, count, process.quote(script))
  end
  local function shell(script) return process.run(script, { cwd = folder, timeout = 120 }) end
  local function run(...) return shell(line(...)) end
  local function alone(words) return command.records(command.run(folder, "mesh --json " .. words).stdout)[1] end
  local function same(a, b) streams.assert_same_file(folder .. "/" .. a, folder .. "/" .. b) end

  local function messages(result)
    local list = {}
    for text in result.stderr:gmatch("mooncube: ([^\n]*)") do list[#list + 1] = text end
    return list
  end

  local function fails_once(result, status, text)
    assert.equal(status, result.status, result.output)
    assert.equal(1, #messages(result), result.output)
    assert.matches(text, messages(result)[1])
    assert.same({}, files.list(folder .. "/out"))
  end

  before_each(function()
    folder = files.temp_dir()
    local scan = streams.scan({ 40, 30, 50 })
    scan.data:set(7, 7, 25, mc.nan)
    scan:save(folder .. "/a.nii.gz")
    scan:save(folder .. "/b.nii")
    shell("mkdir out")
  end)
  after_each(function() files.remove(folder) end)

  it("says what to install where the module is missing, and runs without it", function()
    assert.equal(0, shell("mkdir bare; cp " .. process.quote(files.build) .. "/libmooncube.so bare").status)
    local env = { MOONCUBE_BUILD = folder .. "/bare" }
    fails_once(command.run(folder, "mesh --mpi b.nii -o out/b.ply", env), 1, "without MPI; install libopenmpi%-dev")
    assert.equal(0, command.run(folder, "mesh b.nii --device cpu -o b.ply --max-memory 32M", env).status)
  end)

  if not files.exists(files.build .. "/libmooncube_mpi.so") or process.run("command -v mpirun.openmpi").status ~= 0 then
    pending("needs Open MPI")
    return
  end

  it("is listed by doctor", function() assert.matches("MPI +yes", command.run(folder, "doctor").stdout) end)

  local function compare(count, words, extension)
    local expected = alone(("%s -o whole.%s"):format(words, extension))
    local result = run(count, ("%s -o out/shared.%s --json"):format(words, extension))
    assert.same({ 0, 1 }, { result.status, #command.records(result.stdout) }, result.output)
    same("whole." .. extension, "out/shared." .. extension)
    for _, key in ipairs({ "level", "vertices", "triangles", "range", "open" }) do
      assert.same(expected[key], command.records(result.stdout)[1][key])
    end
  end

  for _, count in ipairs({ 1, 2, 3, 5 }) do
    it(("writes the file of one process on %d ranks"):format(count), function()
      compare(count, "a.nii.gz --smooth 1 --frame LPS", "ply")
      compare(count, "b.nii --level 20 --closed --inside below", "stl")
      assert.same({ "shared.ply", "shared.stl" }, files.list(folder .. "/out"))
    end)
  end

  devices.on_gpu("on GPUs", function()
    it("writes the file of one process", function() compare(3, "b.nii --device cuda --closed", "ply") end)
  end)

  it("shares out the chunks of a Zarr", function()
    mc.volume(streams.scan({ 40, 30, 50 }).data):save(folder .. "/c.zarr")
    compare(3, "c.zarr --level 20", "ply")
  end)

  it("takes the other methods", function()
    compare(3, "b.nii --level 20 --method dual", "ply")
    compare(2, "b.nii --level 20 --method trilinear --closed", "stl")
  end)

  it("has more ranks than planes, or no surface", function()
    compare(5, "b.nii --crop :,:,24:26 --closed", "ply")
    compare(3, "b.nii --level 1e6", "stl")
  end)

  it("shares out many inputs, and goes on past one that fails", function()
    assert.equal(0, shell("cp b.nii c.nii; echo spoilt >d.nii; cp b.nii e.nii").status)
    local words = "a.nii.gz ?.nii --level 20 --largest -o 'out/{name}.obj' --json --resume"
    local result = run(3, words .. " >log.$rank")
    assert.equal(1, result.status)
    assert.matches("1 of 5 inputs failed", result.stderr, 1, true)
    assert.equal(2, #messages(result))
    for rank, count in ipairs({ 2, 2, 1 }) do
      assert.equal(count, #command.records(files.read(("%s/log.%d"):format(folder, rank - 1))))
    end
    assert.same({ "a.obj", "b.obj", "c.obj", "e.obj" }, files.list(folder .. "/out"))
    alone("b.nii --level 20 --largest -o whole.obj")
    same("whole.obj", "out/e.obj")
  end)

  it("skips a shared file that it has made, and no other", function()
    files.write(folder .. "/b.ply", "old")
    assert.matches("triangles", run(2, "b.nii -o b.ply --resume").stdout)
    assert.equal("b.ply: already there\n", run(2, "b.nii -o b.ply --resume").stdout)
  end)

  it("tells of wrong usage once", function()
    fails_once(run(3, "b.nii -o out/b.obj"), 2, "only binary PLY or STL")
    fails_once(run(2, "b.nii -o out/b.ply --levle 1"), 2, "%-%-level")
  end)

  it("ends with one message when one rank cannot start, read or write", function()
    files.write(folder .. "/short.nii.gz", files.read(folder .. "/a.nii.gz"):sub(1, -9000))
    fails_once(run(3, "short.nii.gz --level 20 -o out/a.ply"), 1, "short.nii.gz")
    fails_once(run(3, "b.nii -o out/a.ply", "[ $rank != 2 ] || export MOONCUBE_DEVICE=abacus"), 1, "abacus")
    mc.save(mc.random.uniform({ 70, 70, 70 }, { seed = 1, dtype = "float32" }), folder .. "/noise.npy")
    for rank = 0, 1 do
      local full = ("[ $rank != %d ] || ulimit -f 40000"):format(rank)
      fails_once(run(2, "noise.npy --level 0.5 -o out/a.stl", full), 1, 'cannot write "out/a.stl".*File too large')
    end
  end)

  local mock = files.build .. "/spec/native/libno_unnamed_files.so"
  for _, case in ipairs({ { 0 }, { 1 }, { 0, mock }, { 1, mock } }) do
    local victim, preload = case[1], case[2]
    if not preload or files.exists(preload) then
      it(("leaves nothing when rank %d is killed%s #slow"):format(victim, preload and ", as on NFS" or ""), function()
        mc.save(mc.random.uniform({ 90, 90, 90 }, { seed = 1, dtype = "float32" }), folder .. "/noise.npy")
        local before = "echo $$ >pid.$rank; export LD_PRELOAD=" .. process.quote(preload or "")
        -- The second rank is held at a moment when it has the output open.
        local result = shell(([[
          %s & launcher=$!
          until [ -s pid.1 ] || ! kill -0 $launcher; do sleep 0.01; done; pid=$(cat pid.1)
          while kill -STOP $pid && ! ls -l /proc/$pid/fd | grep -q '/out/[#.]'; do kill -CONT $pid; sleep 0.002; done
          kill -KILL $(cat pid.%d); wait $launcher
        ]]):format(line(2, "noise.npy --level 0.5 -o 'out/{name}.stl'", before), victim))
        assert.equal(128 + 9, result.status, result.output)
        assert.same({}, files.list(folder .. "/out"))
      end)
    end
  end
end)
