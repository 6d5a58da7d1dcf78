local C = require("mooncube.core.native").C
local devices = require "spec.support.devices"
local ffi = require "ffi"
local files = require "spec.support.files"
local mc = require "mooncube"
local process = require "spec.support.process"
local terminal_for = require "spec.support.hosts.terminal"

ffi.cdef [[
typedef struct { int fd; short events, revents; } jobs_poll_entry;
int jobs_poll(jobs_poll_entry *fds, unsigned long count, int milliseconds) __asm__("poll");
int jobs_mkfifo(const char *path, unsigned mode) __asm__("mkfifo");
]]

local ASYNC, CPU, RUNNERS = { async = true }, { device = "cpu" }, 4

local function is_readable(fd, milliseconds)
  return ffi.C.jobs_poll(ffi.new("jobs_poll_entry", fd, 1), 1, milliseconds) == 1
end

local function eventually(what, holds)
  local deadline = mc.clock() + 120
  while not holds() do
    assert(mc.clock() < deadline, what)
    ffi.C.jobs_poll(nil, 0, 1)
  end
end

local function live_bytes()
  mc.release_memory()
  return mc.stats().live_bytes
end

local function triangle() return mc.mesh(mc.array({ { 0, 0, 0 }, { 1, 0, 0 }, { 0, 1, 0 } }, CPU), { { 1, 2, 3 } }) end

local function fifo()
  local path = files.temp_dir() .. "/pipe.obj"
  assert(ffi.C.jobs_mkfifo(path, tonumber("600", 8)) == 0)
  return path
end

-- Runs `body` while every thread for jobs is stuck on a pipe, so the jobs that it starts run only afterwards.
local function while_held(body)
  local holders = {}
  for _ = 1, RUNNERS do
    local path = fifo()
    holders[path] = triangle():save(path, ASYNC)
  end
  local results = { pcall(body) }
  for path in pairs(holders) do files.read(path) end
  for _, holder in pairs(holders) do holder:wait() end
  assert(results[1], results[2])
  return unpack(results, 2)
end

local function contents(value)
  if mc.is_array(value) then return { value.dtype, value.device, value.shape, value:tobytes() } end
  if type(value) ~= "table" then return value end
  local copy = {}
  for key, part in pairs(value) do copy[key] = contents(part) end
  return copy
end

-- The job gives, twice, what the plain call gives.
local function agrees(call, options, ...)
  local arguments, async = { ... }, { async = true }
  for name, value in pairs(options) do async[name] = value end
  arguments[#arguments + 1] = async
  local job = call(unpack(arguments))
  local given = { job:wait() }
  arguments[#arguments] = options
  assert.same(contents({ call(unpack(arguments)) }), contents(given))
  assert.equal(#given, select("#", job:wait()))
  assert.is_true(rawequal(given[1], (job:wait(0))))
  assert.same({ true, 1 }, { job:done(), job:progress() })
end

-- Meshing it takes many seconds: it is 3 everywhere, but its bounds cannot show that.
local function vast_field()
  return mc.sample(function(x, y, z)
    local value = x * y + z
    for _ = 1, 20 do value = mc.sin(value + x) end
    return (value - value) * 1e9 + 3
  end, { shape = { 1024, 1024, 1024 }, min = 0, max = 1, device = "cpu" })
end

after_each(files.clean_up)

devices.each(function(device)
  local function random(shape, seed) return mc.random.uniform(shape, { seed = seed, device = device }):eval() end

  describe("a job", function()
    it("evaluates an array, and gives that array", function()
      local x = random({ 100, 100 }, 1)
      local a = x * 2 + x:transpose()
      assert.is_true(rawequal(a, a:eval(ASYNC):wait()))
      local launches = mc.stats().launches
      assert.is_true(rawequal(a, a:eval():eval(ASYNC):wait()))
      assert.equal(launches, mc.stats().launches)
      assert.equal(2 * x[3][7] + x[7][3], a[3][7])
    end)

    for _, n in ipairs({ 3, 40 }) do
      it(("gives what each routine gives on matrices of %d rows"):format(n), function()
        local a, b, v = random({ 2, n, n }, 1) - 0.5, random({ n, 2 }, 2), random({ n }, 3)
        local positive = a:matmul(a:transpose()) + mc.eye(n, { device = device })
        local lower = positive:cholesky()
        for _, name in ipairs({ "det", "inverse", "cholesky", "qr", "svd", "eigh" }) do
          agrees(mc[name], {}, positive)
        end
        for _, name in ipairs({ "matmul", "solve", "cholesky_solve", "solve_triangular", "lstsq" }) do
          agrees(mc[name], {}, lower, b)
          agrees(mc[name], {}, lower, v)
        end
        agrees(mc.matvec, {}, a, v)
        agrees(mc.vecmat, {}, v, a)
        agrees(mc.matmul, {}, v, v)
        agrees(mc.solve_triangular, { upper = true }, positive, v)
        agrees(mc.inverse, { singular = "zero" }, a * 0)
        agrees(mc.lstsq, { rcond = 0.4 }, a:astype("float16"), v:astype("float16"))
        agrees(mc.lstsq, {}, mc.zeros({ n, 0 }, { device = device }), v)
      end)
    end

    it("loads, meshes and saves as the plain calls do", function()
      local folder, scan = files.temp_dir(), mc.volume(random({ 20, 21, 22 }, 1), { spacing = { 1, 2, 3 } })
      scan:save(folder .. "/scan.nii.gz")
      agrees(mc.load_volume, { crop = { { 2, -2 } }, unit = "um", device = device }, folder .. "/scan.nii.gz")
      agrees(mc.marching_cubes, {}, scan.data * 2, 1)
      agrees(mc.marching_cubes, { closed = true, normals = true, mask = scan.data:lt(0.9), index_base = 0 }, scan, 0.5)

      local mesh = mc.marching_cubes(scan, 0.5, { normals = true })
      mesh:save(folder .. "/plain.ply", { ascii = true })
      assert.equal(0, select("#", mesh:save(folder .. "/job.ply", { ascii = true, async = true }):wait()))
      assert.is_true(files.read(folder .. "/plain.ply") == files.read(folder .. "/job.ply"))
      assert.is_true(rawequal(mesh, mc.marching_cubes(scan, 2, { out = mesh, async = true }):wait()))
      assert.same({ 0, true }, { #mesh.faces, rawequal(mesh.normals, nil) })
    end)

    it("sees inputs that are then written, evaluated or freed as they were", function()
      local x, mask = random({ 12, 12, 12 }, 1), random({ 12, 12, 12 }, 2):lt(0.9):eval()
      local function outcomes(options, meddle)
        local own, own_mask = x:copy():eval(), mask:copy():eval()
        local lazy, written, freed = own * 2, own + 1, own + 2
        local results = { own:matmul(lazy, options), written:copy():eval(options), written:eval(options),
          freed:eval(options), mc.marching_cubes(lazy, 1, { mask = own_mask, async = options.async }) }
        if meddle then
          own:set(1, 1, 1, 50)
          own_mask:assign(false)
          lazy:eval():assign(0)
          written:set(1, 1, 1, 50)
          for _, a in ipairs({ own, lazy, freed, own_mask }) do a:free() end
        end
        return results
      end
      local jobs, expected = while_held(function() return outcomes(ASYNC, true) end), contents(outcomes({}))
      for n, job in ipairs(jobs) do assert.same(expected[n], contents(job:wait())) end
    end)

    it("sees memory that is exported before or after its start as it was", function()
      local expected = contents(random({ 4, 4 }, 1):det())
      local jobs = while_held(function()
        local before, after = random({ 4, 4 }, 1), random({ 4, 4 }, 1)
        before:readonly():pointer()
        local started = { before:det(ASYNC), (before * 1):det(ASYNC), after:det(ASYNC) }
        after:readonly():pointer()
        before:set(1, 1, 50)
        started[4] = (before * 0 + after):det(ASYNC)
        before:set(1, 2, mc.nan)
        after:set(1, 1, 50)
        return started
      end)
      for _, job in ipairs(jobs) do assert.same(expected, contents(job:wait())) end
    end)

    it("raises the call's error at the line of each wait", function()
      local job = mc.inverse(mc.zeros({ 2, 3, 3 }, { device = device }), ASYNC)
      for _ = 1, 2 do
        local line, _, problem = debug.getinfo(1, "l").currentline, pcall(function() job:wait() end)
        local message = "spec/runtime/jobs_spec.lua:%d: inverse: matrix 1 of the batch of shape {2} is singular"
        assert.equal(message:format(line), problem)
      end
      assert.is_true(job:done() and job:progress() < 1)
    end)

    it("refuses tracked arrays", function()
      for _, start in ipairs({
        function(x) x:eval(ASYNC) end,
        function(x) x:matmul(x, ASYNC) end,
        function(x) mc.lstsq(random({ 2, 2 }, 1), x, ASYNC) end,
        function(x) mc.marching_cubes(x, 0, ASYNC) end,
        function(x) mc.marching_cubes(random({ 2, 2, 2 }, 1), x:mean(), ASYNC) end,
      }) do
        assert.error_matches(function() mc.grad(start)(random({ 2, 2, 2 }, 1)) end, "a gradient is being taken through")
      end
    end)
  end)
end)

describe("a job", function()
  it("sees wrapped memory as it was, and does not hold it", function()
    for _, frozen in ipairs({ false, true }) do
      local owners = setmetatable({}, { __mode = "k" })
      local direct, lazy = while_held(function()
        local memory, owner = ffi.new("double[4]", 1, 2, 3, 4), {}
        owners[owner] = true
        local a = mc.wrap(memory, { 2, 2 }, { frozen = frozen, owner = owner })
        local first, second = a:transpose():broadcast({ 3, 2, 2 }):det(ASYNC), (a * 2):det(ASYNC)
        if frozen then a:set(1, 1, 9) else memory[0] = 9 end
        return first, second
      end)
      for _ = 1, 4 do collectgarbage() end
      assert.same({ { -2, -2, -2 }, -8 }, { direct:wait():totable(), lazy:wait():item() })
      assert.is_nil(next(owners))
    end
  end)

  it("starts no work, times out, and can be cancelled while it waits for a thread", function()
    local kept = while_held(function()
      local a = mc.arange(1, 1e5, CPU):sin()
      local live, job, cancelled = live_bytes(), a:eval(ASYNC), a:eval(ASYNC)
      assert.same({ nil, "timeout" }, { job:wait(0.02) })
      assert.same({ false, 0, false }, { job:done(), job:progress(), is_readable(job:fd(), 0) })
      assert.is_true(mc.stats().live_bytes < live + 8 * a.size)
      cancelled:cancel()
      assert.is_true(is_readable(cancelled:fd(), 0))
      assert.error_matches(function() cancelled:wait(0) end, "eval: the job was cancelled$")
      return job
    end)
    assert.is_true(is_readable(kept:fd(), 120000))
    kept:cancel()
    assert.near(math.sin(5), kept:wait(0)[5], 1e-15)
  end)

  it("stops its work when it is cancelled or dropped, and no other job's", function()
    local field, ones = vast_field(), mc.ones({ 2000, 2000 }, { dtype = "uint64", device = "cpu" }):eval()
    for _, start in ipairs({
      function() return mc.marching_cubes(field, 0, ASYNC) end,
      function() return ones:matmul(ones, ASYNC) end,
    }) do
      local live, job = live_bytes(), start()
      eventually("it starts", function() return job:progress() > 0 end)
      local other = mc.arange(1, 1e6, CPU):sqrt():eval(ASYNC)
      job:cancel()
      assert.error_matches(function() job:wait() end, "the job was cancelled$")
      assert.equal(1000, other:wait()[1e6])
      other:wait():free()
      eventually("it frees its memory", function() return live_bytes() <= live end)
      assert.is_true(job:progress() < 0.25) -- within the first pass
    end

    local live, held = live_bytes(), { mc.marching_cubes(field, 0, ASYNC) }
    eventually("it starts", function() return held[1]:progress() > 0 end)
    held[1] = nil
    eventually("it frees its memory", function() return live_bytes() <= live end)
  end)

  it("reports progress that never falls", function()
    local job, last, steps = mc.marching_cubes(vast_field():crop({ 1, 4 }), 5, ASYNC), 0, 0
    repeat
      local ended, now = job:done(), job:progress()
      assert(now >= last and now <= 1)
      last, steps = now, steps + (now > last and 1 or 0)
    until ended
    assert.equal(1, last)
    assert.is_true(steps > 2)
  end)

  it("writes no file when it is cancelled, and the whole file when it is dropped", function()
    local folder = files.temp_dir()
    while_held(function()
      triangle():save(folder .. "/cancelled.stl", ASYNC):cancel()
      triangle():save(folder .. "/dropped.stl", ASYNC)
      collectgarbage()
    end)
    eventually("the file appears", function() return files.exists(folder .. "/dropped.stl") end)
    assert.same({ "dropped.stl" }, files.list(folder))
    assert.equal(84 + 50, #files.read(folder .. "/dropped.stl"))
  end)

  it("runs on after an interrupt, which ends only the wait", function()
    finally(function() C.mc_clear_interrupt() end)
    local job = while_held(function()
      local started = mc.arange(1, 1e5, CPU):sqrt():eval(ASYNC)
      local before = triangle():save(files.temp_dir() .. "/a.stl", ASYNC)
      C.mc_interrupt()
      local waited, problem = pcall(before.wait, before)
      C.mc_clear_interrupt()
      assert.same({ false, "interrupted" }, { waited, problem:match("%w+$") })
      return started
    end)
    assert.equal(3, job:wait()[9])
    local lazy = mc.arange(1, 1e5, CPU):sqrt()
    C.mc_interrupt()
    job = lazy:eval(ASYNC)
    assert.is_true(is_readable(job:fd(), 120000))
    C.mc_clear_interrupt()
    assert.equal(3, job:wait()[9])
  end)

  it("collects garbage and tries again before it fails for lack of memory", function()
    finally(function()
      mc.set_memory_limit(0)
      collectgarbage("restart")
    end)
    mc.set_memory_limit(live_bytes() + 12e6)
    collectgarbage("stop")
    mc.ones({ 1e6 }, CPU):eval()
    local kept = mc.ones({ 1e6 }, CPU):eval(ASYNC):wait()
    assert.error_matches(function() (kept + 1):eval(ASYNC):wait() end, "eval: out of memory")
    assert.equal(1, kept[1e6])
  end)

  it("uses few threads and descriptors, however many there are", function()
    local function open_count() return #files.list("/proc/self/fd") end
    live_bytes()
    local before, most, jobs = open_count(), 0, {}
    for n = 1, 600 do
      jobs[n] = (mc.ones({ 8 }, CPU) * n):eval(ASYNC)
      mc.ones({ 8 }, CPU):eval(ASYNC):fd()
      most = n % 50 == 0 and math.max(most, open_count()) or most
    end
    for n, job in ipairs(jobs) do assert.equal(n, job:wait()[8]) end
    live_bytes()
    assert.equal(before, open_count())
    assert.is_true(most <= before + 130)
    local runners = 0
    for _, thread in ipairs(files.list("/proc/self/task")) do
      if files.read("/proc/self/task/" .. thread .. "/comm") == "mooncube job\n" then runners = runners + 1 end
    end
    assert.is_true(runners >= 1 and runners <= RUNNERS)
  end)

  it("keeps its answers among writes, frees and evaluations of what it reads", function()
    local random, pending = require("spec.support.random").new(8), {}
    for round = 1, 300 do
      local memory = ffi.new("double[?]", 96 * 96)
      local x = round % 3 == 0 and mc.wrap(memory, { 96, 96 }, { frozen = true }) or mc.empty({ 96, 96 }, CPU)
      x:assign(round)
      local shared = x + 1
      local a, b = shared * 2, shared - shared:transpose() + 1
      local meddlings = {
        function() x:set(1, 1, -1) end,
        function() return x:readonly():pointer(), x:assign(-1) end,
        function() shared:eval() end,
        function() return a:sum(), a:sum(), a:sum(), a:sum(), b:sum() end,
        function() a:slice(1):assign(-1) end,
        function() b:eval(ASYNC):cancel() end,
        function() b:matmul(a, ASYNC) end,
      }
      pending[a:eval(ASYNC)], pending[a:matmul(b, ASYNC)] = 2 * (round + 1), 192 * (round + 1)
      for _ = 1, 3 do random:pick(meddlings)() end
      for _, array in ipairs({ x, shared, b }) do array:free() end
      if round % 4 == 0 then
        for job, value in pairs(pending) do assert.is_true(job:wait():eq(value):all()) end
        pending = {}
      end
    end
  end)

  it("refuses bad arguments", function()
    local a = mc.eye(2, CPU)
    local job = a:eval(ASYNC)
    for message, call in pairs({
      ["async must be true or false"] = function() a:det({ async = 1 }) end,
      ["the timeout must be 0 or more, got %-1"] = function() job:wait(-1) end,
      ["the timeout must be 0 or more, got %-?nan"] = function() job:wait(0 / 0) end,
      ["call it as job:wait"] = function() job.wait() end,
      ['did you mean "wait"'] = function() job:wiat() end,
      ["load_volume: cannot read"] = function() mc.load_volume(files.temp_dir() .. "/none.nii", ASYNC):wait() end,
      ["a kernel cannot start a job"] = function() mc.kernel(function(m) m[1][1] = mc.det(m, ASYNC) end):launch(1,
        a) end,
    }) do
      assert.error_matches(call, message)
    end
  end)

  it("hands its results to C once, and only to the function of its kind", function()
    local a, out, job = mc.ones({ 2 }, CPU), mc.ones({ 1 }, CPU), ffi.new("mc_job *[1]")
    assert.is_true(C.mc_eval_start(a, job) == C.MC_OK)
    assert.is_true(C.mc_mesh_save_finish(job[0]) == C.MC_ERR_ARGUMENT)
    assert.is_true(C.mc_eval_finish(job[0], out) == C.MC_OK)
    assert.is_true(C.mc_eval_finish(job[0], out) == C.MC_ERR_ARGUMENT)
    C.mc_job_free(job[0])
    assert.same({ 1, 1 }, out:totable())
  end)
end)

describe("a process with jobs", function()
  local PRELUDE = [[
    local mc, ffi, ASYNC = require "mooncube", require "ffi", { async = true }
    mc.set_device("cpu")
    local function endless()
      local field = mc.sample(function(x, y, z)
        for _ = 1, 20 do z = mc.sin(x * y + z) end
        return (z - z) * 1e9 + 3
      end, { shape = { 1024, 1024, 1024 }, min = 0, max = 1 })
      local job = mc.marching_cubes(field, 0, ASYNC)
      repeat until job:progress() > 0
      return job
    end
  ]]
  local function outcome(source, program)
    local script = files.write(files.temp_dir() .. "/script.lua", PRELUDE .. source)
    local result = process.run({ program or process.luajit, script }, { timeout = 120 })
    return { result.status, result.output }
  end

  it("forks: the child is refused the parent's, and runs its own #nosanitize", function()
    assert.same({ 0, "child\nparent\n" }, outcome([[
      ffi.cdef "int fork(void); int waitpid(int, int *, int);"
      local running, product = endless(), mc.eye(99):matmul(mc.eye(99), ASYNC)
      local child = ffi.C.fork()
      if child == 0 then
        for _, method in ipairs({ "wait", "done", "progress", "cancel", "fd" }) do
          assert(select(2, pcall(running[method], running)):find("belongs to the parent process"))
        end
        assert(mc.eye(99):det(ASYNC):wait():item() == 1)
        return print("child")
      end
      local status = ffi.new("int[1]")
      assert(ffi.C.waitpid(child, status, 0) == child and status[0] == 0)
      assert(product:wait():sum():item() == 99)
      print("parent")]]))
  end)

  it("reloads the module", function()
    assert.same({ 0, "3\n" }, outcome([[
      local job = mc.eye(3):eval(ASYNC)
      for name in pairs(package.loaded) do
        if name:find("^mooncube") then package.loaded[name] = nil end
      end
      collectgarbage()
      print(require("mooncube").sum(job:wait()):item())]]))
  end)

  it("exits while they run or wait", function()
    for _, ending in ipairs({ "", "os.exit(0)" }) do
      assert.same({ 0, "" }, outcome([[
        local a = mc.random.uniform({ 400, 400 }, { seed = 1 }):eval()
        local jobs = { endless() }
        for n = 2, 12 do jobs[n] = a:svd(ASYNC) end
        repeat until jobs[2]:progress() > 0
      ]] .. ending))
    end
  end)

  it("gets out of a wait at Ctrl-C in the REPL", function()
    local path, terminal = fifo(), terminal_for(("MOONCUBE_HISTORY=%s exec bin/mooncube repl"):format(
      process.quote(files.temp_dir() .. "/history")))
    finally(function() terminal:close() end)
    terminal:expect("> ")
    terminal:type(("job = mc.mesh({}, {}):save(%q, { async = true }) print(6 * 7) job:wait()\r"):format(path))
    terminal:expect("\n42\n")
    terminal:type("\3")
    terminal:expect("interrupted\n> ")
    files.read(path)
    terminal:type("job:wait() return job:progress() + 110\r")
    terminal:expect("111\n")
  end)

  local hosts = files.root .. "/.tools/hosts"
  local it = files.exists(hosts .. "/bin/nginx") and it or pending

  it("lets Tarantool's other fibers run, wait too and cancel, and closes its descriptor #nosanitize", function()
    assert.same({ 0, "" }, outcome([[
      local fiber, fio = require "fiber", require "fio"
      local job, problems = endless(), fiber.channel(3)
      fiber.sleep(0)
      local before = #fio.listdir("/proc/self/fd")
      for _ = 1, 3 do fiber.create(function() problems:put((select(2, pcall(job.wait, job)))) end) end
      fiber.create(function() job:wait() end):cancel()
      assert(select(2, job:wait(0.01)) == "timeout")
      job:cancel()
      for _ = 1, 3 do assert(problems:get():find("cancelled$")) end
      assert(#fio.listdir("/proc/self/fd") == before)
      os.exit(0)]], hosts .. "/bin/tarantool"))
  end)

  it("yields in nginx, and blocks where nginx cannot yield #nosanitize", function()
    local folder = files.temp_dir()
    files.write(folder .. "/script.lua", PRELUDE .. [[
      local job = endless()
      local function yields()
        local ticked = false
        local ticker = ngx.thread.spawn(function() ngx.sleep(0.001) ticked = true end)
        return function() return select(2, job:wait(0.05)) .. " " .. tostring(ticked), ngx.thread.kill(ticker) end
      end
      print = function(text) io.stdout:write(text, "\n") end
      print(select(2, job:wait(0.01)))
      ngx.timer.at(0, function()
        print(select(2, pcall(yields())))
        print(select(2, pcall(string.gsub, "x", "x", yields())))
        os.exit(0)
      end)]])
    local temporaries = ("client_body proxy fastcgi uwsgi scgi"):gsub("%S+", "%0_temp_path temporary;")
    files.write(folder .. "/nginx.conf", (([[
      load_module HOSTS/usr/lib/nginx/modules/ndk_http_module.so;
      load_module HOSTS/usr/lib/nginx/modules/ngx_http_lua_module.so;
      daemon off; master_process off; pid nginx.pid; error_log stderr; events {}
      http { access_log off; ]] .. temporaries .. " init_worker_by_lua_file script.lua; }"):gsub("HOSTS", hosts)))
    local result = process.run({ hosts .. "/bin/nginx", "-p", folder, "-e", "stderr", "-c", "nginx.conf" },
      { timeout = 60, env = { LUA_PATH = hosts .. "/usr/share/lua/5.1/?.lua;" .. package.path } })
    assert.same({ 0, "timeout\ntimeout true\ntimeout false\n" }, { result.status, result.output })
  end)
end)
