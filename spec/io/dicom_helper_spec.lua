-- The program in which GDCM runs. Each case is a host of its own, which spec/support/dicom_host.lua equips.
local command = require "spec.support.command"
local dicom = require "spec.support.formats.dicom"
local files = require "spec.support.files"
local process = require "spec.support.process"

describe("the DICOM helper", function()
  local plain, packed

  setup(function()
    local folder = files.temp_dir()
    plain, packed = folder .. "/plain.dcm", folder .. "/packed.dcm"
    files.write(plain, dicom.bytes({ position = { 0, 0, 0 }, pixels = { 1, 2, 3, 4, 5, 6 } }))
    process.check({ "gdcmconv", "--rle", plain, packed })
  end)

  local function run(body, env)
    local start = [[
      local host, mc, C = require "spec.support.dicom_host", require "mooncube", require("ffi").C
      local plain, packed = %q, %q
      local function works() assert(mc.load_volume(packed).data:sum():item() == 21) end
    ]]
    return process.lua(start:format(plain, packed) .. body, { env = env, timeout = 60 })
  end

  -- Gives all that the host printed.
  local function output(body, env)
    local result = run(body, env)
    assert.equal(0, result.status, result.output)
    return result.output
  end

  it("takes GDCM's abort, in a host that reaps children and has no PATH or HOME", function()
    local bytes = files.read(plain)
    local cut = files.write(plain .. ".cut.dcm", bytes:sub(1, bytes:find("Bone") + 1))
    assert.matches('^[^\n]*"plain.dcm.cut.dcm": it is truncated or damaged: the DICOM reader crashed on it; '
      .. "copy or export it again$",
      output(([[
        C.clearenv()
        C.signal(host.SIGCHLD, host.SIG_IGN)
        io.write(host.failure(mc.load_volume, %q))
        works()]]):format(cut)))
  end)

  it("names the file on which it has a memory fault while it decodes", function()
    local said = output([[
      local decode = host.open_slabs(packed)
      local worker = host.stop_worker()
      host.when_decoding(("kill -SEGV %d; kill -CONT %d"):format(worker, worker))
      io.write(decode())
      works()]])
    assert.matches('"packed.dcm": it is truncated or damaged: the DICOM reader crashed on it$', said)
  end)

  it("is killed when it hangs, and the error names the file", function()
    assert.matches('"plain.dcm": the DICOM reader gave no answer in 1 s', output([[
      works()
      local worker = host.stop_worker()
      C.setenv("MOONCUBE_DICOM_TIMEOUT", "1", 1)
      io.write(host.failure(mc.load_volume, plain))
      C.setenv("MOONCUBE_DICOM_TIMEOUT", "", 1)
      host.await(function() return not host.exists(worker) end)
      works()]]), 1, true)
    assert.matches('MOONCUBE_DICOM_TIMEOUT must be a whole number of seconds, not "soon"',
      output("io.write(host.failure(works))", { MOONCUBE_DICOM_TIMEOUT = "soon" }), 1, true)
  end)

  it("lets a job be cancelled while it hangs", function()
    assert.matches("cancelled", output([[
      works()
      local worker = host.stop_worker()
      local job = mc.load_volume(plain, { async = true })
      host.await(function() return host.has_open(plain) end)
      job:cancel()
      io.write(host.failure(job.wait, job))
      host.await(function() return not host.exists(worker) end)
      works()]]))
  end)

  it("lets the host be interrupted while it hangs", function()
    assert.matches("interrupted$", output([[
      local decode = host.open_slabs(packed)
      local worker = host.stop_worker()
      local library = require("mooncube.core.native").C
      C.signal(host.SIGINT, library.mc_interrupt)
      host.when_decoding("kill -INT " .. C.getpid())
      io.write(decode())
      library.mc_clear_interrupt()
      host.await(function() return not host.exists(worker) end)
      works()]]))
  end)

  it("is replaced without a word if it is killed while idle", function()
    assert.equal("", output([[
      C.signal(host.SIGPIPE, nil)
      for place = 1, 2 do
        works()
        local processes = host.helpers()
        C.kill(processes[place], host.SIGKILL)
        host.await(function() return not (place == 1 and host.is_running or host.exists)(processes[2]) end)
      end
      works()]]))
  end)

  it("has none of the host's descriptors, environment or signals", function()
    assert.equal("", output([[
      local kept = assert(io.open(plain))
      C.close(0)
      works()
      assert(not host.descriptors("self")[0], "it took the host's standard input")
      for _, helper in ipairs(host.helpers()) do
        assert(C.getpgid(helper) ~= C.getpgid(0))
        assert(not host.read(helper, "environ"):find("SECRET"))
        for _, target in pairs(host.descriptors(helper)) do
          assert(target == "/dev/null" or target:find("^socket") or target:find("signalfd") or target == packed
            or target:find("memfd"), target)
        end
      end
      kept:close()]], { SECRET = "1" }))
  end)

  it("serves a forked child with a helper of its own #nosanitize", function()
    assert.equal("", output([[
      works()
      local before, child = host.helpers(), C.fork()
      if child == 0 then
        assert(host.socket_count() == 0)
        works()
        assert(#host.helpers() == 2)
        os.exit(0)
      end
      assert(host.status_of(child) == 0)
      works()
      assert(#before == 2 and #host.helpers() == 2)]]))
  end)

  it("ends and is reaped once it is idle, and leaves no socket #nosanitize", function()
    assert.equal("", output([[
      works()
      assert(#host.helpers() == 2 and host.socket_count() == 2)
      host.await(function() return #host.helpers() == 0 and host.socket_count() == 0 end)
      works()]]))
  end)

  it("ends with its host, even if it hangs and the host is killed #nosanitize", function()
    local host = require "spec.support.dicom_host"
    for ending, is_left in pairs({ ["os.exit(0)"] = host.exists, ["C.kill(C.getpid(), 9)"] = host.is_running }) do
      local said = run("works() host.stop_worker() print(unpack(host.helpers())) io.flush() " .. ending).stdout
      local supervisor, worker = said:match("^(%d+)\t(%d+)\n")
      assert.is_string(worker, said)
      host.await(function() return not is_left(supervisor) and not host.exists(worker) end)
    end
  end)

  it("serves a mesh that is streamed, and each rank of MPI #nosanitize", function()
    local folder, pixels = files.temp_dir(), {}
    for n = 1, 6 * 12 do pixels[n] = n * n % 7 end
    files.write(folder .. "/plain.dcm",
      dicom.bytes({ class = "1.2.840.10008.5.1.4.1.1.7.3", frames = 12, step = 1, pixels = pixels }))
    process.check("gdcmconv --rle plain.dcm packed.dcm", { cwd = folder })
    local function written(line, name)
      process.check(("%s --level 2.5 -o %s"):format(line, name), { cwd = folder })
      return files.read(folder .. "/" .. name)
    end
    local expected = written(command.program .. " mesh plain.dcm", "loaded.ply")
    assert.is_true(expected == written(command.program .. " mesh packed.dcm --max-memory 32M", "streamed.ply"))
    local has_mpi = files.exists(files.build .. "/libmooncube_mpi.so")
    if not has_mpi or process.run("command -v mpirun.openmpi").status ~= 0 then return pending("needs Open MPI") end
    local launcher = "mpirun.openmpi --allow-run-as-root --oversubscribe --mca pml ob1 --mca btl self,vader "
      .. "--mca oob_tcp_if_include lo -n 2 "
    assert.is_true(expected == written(launcher .. command.program .. " mesh --mpi packed.dcm", "shared.ply"))
  end)

  it("is named when it is absent, cannot run or cannot load #nosanitize", function()
    local folder = files.temp_dir()
    process.check({ "cp", files.build .. "/libmooncube.so", folder })
    local function said()
      local script = "package.cpath = %q io.write(select(2, pcall(require('mooncube').load_volume, %q)))"
      return process.check({ "luajit", "-e", script:format(folder .. "/?.so", plain) })
    end
    assert.matches("install libgdcm-dev", said(), 1, true)
    local program = files.read(files.build .. "/mooncube-dicom"):gsub("libgdcmMSFF", "libgdcmNONE")
    files.write(folder .. "/mooncube-dicom", program)
    assert.matches("cannot start " .. folder .. "/mooncube-dicom: Permission denied", said(), 1, true)
    process.check({ "chmod", "+x", folder .. "/mooncube-dicom" })
    assert.matches("cannot start .*libgdcmNONE", said())
  end)
end)
