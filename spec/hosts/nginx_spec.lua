-- examples/nginx, in Debian's nginx.
local devices = require "spec.support.devices"
local dicom = require "spec.support.formats.dicom"
local files = require "spec.support.files"
local json = require "dkjson"
local mc = require "mooncube"
local nginx = require "spec.support.hosts.nginx"
local nifti = require "spec.support.formats.nifti"
local Random = require "spec.support.random"
local servers = require "spec.support.hosts.servers"
local socket = require "socket"

local function file_of(object, name)
  local path = files.temp_dir() .. "/" .. name
  object:save(path)
  return files.read(path)
end

-- One sample inside, whose surface is an octahedron.
local SPOT = nifti.header({ shape = { 3, 3, 3 }, datatype = { 2 } }) .. ("\0"):rep(13) .. "\2" .. ("\0"):rep(13)
local NII, GZ = "/mesh?format=nii&level=1", "/mesh?format=nii.gz&level=1"
local TOO_LONG = 16 * 2 ^ 20 + 1

local function assert_octahedron(answer)
  assert.equal(200, answer.status, answer.body)
  assert.equal("model/gltf-binary", answer.headers["content-type"])
  local scene = json.decode(answer.body:match("^glTF.-JSON(.*)"))
  local primitive = scene.meshes[1].primitives[1]
  local positions = scene.accessors[primitive.attributes.POSITION + 1]
  assert.same({ 6, { 0.5, 0.5, 0.5 }, { 1.5, 1.5, 1.5 } }, { positions.count, positions.min, positions.max })
  assert.equal(3 * 8, scene.accessors[primitive.indices + 1].count)
end

-- Samples that alternate along each axis, which gives the most triangles.
local function chequers(side)
  local index = mc.arange(1, side)
  return mc.volume(((index + index:unsqueeze(2) + index:reshape({ side, 1, 1 })) % 2 * 2):astype("uint8"))
end

local function bomb() return nifti.gzip(SPOT) .. nifti.gzip(("\0"):rep(2 ^ 22)):rep(100) end

servers.describe("nginx", function()
  local server
  after_each(function()
    server:stop()
    assert.not_matches("%[alert%]", server:read("error.log")) -- such as a worker's death
  end)

  devices.each(function(device)
    before_each(function() server = nginx.start({ env = { MOONCUBE_DEVICE = device } }) end)

    it("runs kernels, expressions, matrices, gradients and meshes in a worker", function()
      assert.equal("ok", nginx.ask(server, "/workout?device=" .. device).body, server:read("error.log"))
    end)

    it("answers a volume with its GLB", function()
      assert_octahedron(nginx.ask(server, NII, SPOT))
      local scan = mc.volume(mc.random.uniform({ 40, 30, 20 }, { seed = 2, dtype = "float32" }), { spacing = 2 })
      for _, format in ipairs({ "nii", "nii.gz", "mrc", "mrc.gz" }) do
        local answer = nginx.ask(server, "/mesh?level=0.5&closed=true&format=" .. format, file_of(scan, "a." .. format))
        local path = files.write(files.temp_dir() .. "/a." .. format, file_of(scan, "a." .. format))
        local expected = mc.marching_cubes(mc.load_volume(path), 0.5, { closed = true })
        assert.equal(200, answer.status)
        assert.is_true(file_of(expected, "a.glb") == answer.body, format)
      end
    end)
  end)

  it("works in a worker whose master had started threads", function()
    server = nginx.start({ init = [[
      local mc = require "mooncube"
      mc.set_threads(3)
      mc.ones({ 400, 400 }):matmul(mc.ones({ 400, 400 }), { async = true }):wait():exp():sum():item()
    ]] })
    assert_octahedron(nginx.ask(server, NII, SPOT))
    assert.equal("ok", nginx.ask(server, "/workout?device=cpu").body, server:read("error.log"))
  end)

  it("reads DICOM in a worker, whose master did too, and outlives a file that crashes GDCM", function()
    local folder, bytes = files.temp_dir(), dicom.bytes({ position = { 0, 0, 0 }, pixels = { 1, 2, 3, 4, 5, 6 } })
    local sound = files.write(folder .. "/sound", bytes)
    local cut = files.write(folder .. "/cut", bytes:sub(1, bytes:find("Bone") + 1))
    server = nginx.start({ init = ([[
      local mc, sound, cut = require "mooncube", %q, %q
      mc.load_volume(sound)
      package.loaded.probe = function()
        return select(2, pcall(mc.load_volume, cut)) .. "; " .. mc.load_volume(sound).data:sum():item()
      end
    ]]):format(sound, cut) })
    for _ = 1, 3 do assert.matches('"cut": .* crashed on it; .*; 21$', nginx.ask(server, "/probe").body) end
  end)

  servers.with_cuda("whose master had started CUDA", function(env)
    it("says so in the log, and not to the client", function()
      env.MOONCUBE_DEVICE = "cuda"
      server = nginx.start({ env = env, init = 'require("mooncube").zeros({ 1 }):eval()' })
      local answer = nginx.ask(server, NII, SPOT)
      assert.same({ 500, "the server failed; its log says why\n" }, { answer.status, answer.body })
      assert.matches("cuda:0 is not available in a process forked after CUDA started", server:read("error.log"))
    end)
  end)

  it("refuses bad requests with their cause, and no path", function()
    server = nginx.start()
    local far = nifti.header({ shape = { 3, 3, 3 }, datatype = { 2 }, form_codes = { 0, 1 },
      srow = { 1, 0, 0, 1e9, 0, 1, 0, 0, 0, 0, 1, 0 } }) .. SPOT:sub(-27)
    local scaled = nifti.header({ shape = { 300, 300, 300 }, datatype = { 2 }, scaling = { 2, 0 } })
    local secret = files.write(files.temp_dir() .. "/secret", ("x"):rep(27))
    local detached = "NRRD0004\ntype: uint8\ndimension: 3\nsizes: 3 3 3\nencoding: raw\ndata file: " .. secret .. "\n"
    for _, case in ipairs({
      { 405, "POST the volume", NII },
      { 400, "the body is empty", NII, "" },
      { 400, "level must be", "/mesh?format=nii", SPOT },
      { 400, "level must be", "/mesh?format=nii&level=nan", SPOT },
      { 400, "level must be", NII .. "&level=2", SPOT },
      { 400, "closed must be", NII .. "&closed", SPOT },
      { 400, "the only parameters", NII .. "&close=true", SPOT },
      { 415, "format must be", "/mesh?level=1", SPOT },
      { 415, "format must be", "/mesh?level=1&format=nrrd", detached },
      { 400, "NIfTI", NII, detached:rep(9) },
      { 400, "truncated", NII, SPOT:sub(1, -2) },
      { 400, "gzip data is truncated", GZ, nifti.gzip(SPOT):sub(1, -9) },
      { 400, "gzip data is damaged", GZ, SPOT },
      { 400, "header is wrong", GZ, nifti.gzip(nifti.header({ shape = { 30000, 30000, 30000 } })) },
      { 422, "margin", NII, far },
      { 413, "body is larger than 16 MiB", NII, "", TOO_LONG },
      { 413, "volume is larger than 64 MiB", GZ, bomb() },
      { 413, "volume is larger than 64 MiB", GZ, nifti.gzip(scaled .. ("\0"):rep(300 ^ 3)) },
      { 413, "surface is too large", GZ, file_of(chequers(200), "a.nii.gz") },
    }) do
      local answer = nginx.ask(server, unpack(case, 3))
      assert.equal(case[1], answer.status, case[2] .. ": " .. answer.body)
      assert.matches(case[2], answer.body, 1, true)
      assert.not_matches("/%a", answer.body)
      assert.not_matches("%.lua", answer.body)
    end
    assert_octahedron(nginx.ask(server, NII, SPOT))
  end)

  it("holds a body of unstated length to the limit", function()
    server = nginx.start()
    local connection = nginx.connect(server)
    local chunk = ("%x\r\n%s\r\n"):format(2 ^ 20, ("x"):rep(2 ^ 20))
    assert(connection:send("POST " .. NII .. " HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\n"
      .. chunk:rep(17)))
    assert.equal(413, nginx.receive(connection).status)
    connection:close()
  end)

  -- A worker that blocked could only ever be seen idle.
  it("serves others while it unpacks, meshes and encodes, and queues the next volume", function()
    server = nginx.start()
    local request, seen = nginx.request(GZ, file_of(chequers(90), "a.nii.gz")), {}
    local busy, queued = nginx.connect(server), nginx.connect(server)
    servers.await("an answer at each stage", function()
      assert(busy:send(request))
      assert(queued:send(nginx.request(NII, SPOT)))
      repeat
        seen[json.decode(nginx.ask(server, "/status").body).stage] = true
      until socket.select({ busy }, nil, 0)[1]
      assert.equal(200, nginx.receive(busy).status)
      assert_octahedron(nginx.receive(queued))
      return seen.decode_volume and seen.marching_cubes and seen.encode
    end)
    busy:close()
    queued:close()
  end)

  it("turns away a volume that has waited too long, and goes on", function()
    server = nginx.start({ patience = 0 })
    local request, busy = nginx.request(GZ, file_of(chequers(60), "a.nii.gz")), nginx.connect(server)
    local refusal = servers.await("a refusal", function()
      assert(busy:send(request))
      local other = nginx.ask(server, NII, SPOT)
      local first = nginx.receive(busy)
      return other.status ~= 200 and other or first.status ~= 200 and first
    end)
    busy:close()
    assert.same({ 503, "the server is busy\n" }, { refusal.status, refusal.body })
    assert_octahedron(nginx.ask(server, NII, SPOT))
  end)

  it("ends 10,000 good and bad requests with the worker, memory and descriptors that it began with", function()
    -- With no cache in malloc, its count of bytes in use is exact.
    server = nginx.start({ env = { GLIBC_TUNABLES = "glibc.malloc.tcache_count=0" } })
    local random, packed, huge, kept = Random.new(10), nifti.gzip(SPOT), bomb(), nginx.connect(server)
    -- Enough lies before its samples for nginx to keep it in a file.
    local padded = nifti.header({ shape = { 3, 3, 3 }, datatype = { 2 }, vox_offset = { 352 + 20000 } })
      .. ("\0"):rep(20000) .. SPOT:sub(-27)

    local function exchange(...)
      assert(kept:send(nginx.request(...)))
      return nginx.receive(kept)
    end
    local function garbage()
      local bytes = {}
      for i = 1, random:integer(1, 600) do bytes[i] = string.char(random:integer(0, 255)) end
      return table.concat(bytes)
    end
    local function abandon(bytes, with_reset)
      local connection = nginx.connect(server)
      connection:setoption("linger", { on = with_reset, timeout = 0 })
      assert(connection:send(bytes))
      connection:close()
    end

    local glb = exchange(NII, SPOT)
    assert_octahedron(glb)
    local kinds = {
      function() assert.equal(glb.body, exchange(NII, SPOT).body) end,
      function() assert.equal(glb.body, exchange(GZ, packed).body) end,
      function() assert.equal(glb.body, exchange(NII, padded).body) end,
      function() assert.equal(400, exchange(NII, SPOT:sub(1, random:integer(0, #SPOT - 1))).status) end,
      function() assert.equal(400, exchange(GZ, packed:sub(1, random:integer(0, #packed - 1))).status) end,
      function() assert.equal(400, exchange(random:pick({ NII, GZ }), garbage()).status) end,
      function()
        local at = random:integer(1, 352)
        local answer = exchange(NII, SPOT:sub(1, at - 1) .. string.char(random:integer(0, 255)) .. SPOT:sub(at + 1))
        assert.is_true(answer.status < 500, at)
      end,
      function() assert.equal(413, nginx.ask(server, NII, "", TOO_LONG).status) end,
      function() abandon(nginx.request(NII, padded):sub(1, random:integer(1, #padded)), random:chance(0.5)) end,
      function() abandon(random:chance(0.8) and nginx.request(NII, SPOT) or garbage(), random:chance(0.5)) end,
    }
    local function soak(count)
      for i = 1, count do
        if i % 1000 == 0 then assert.equal(413, exchange(GZ, huge).status) else random:pick(kinds)() end
      end
      assert_octahedron(exchange(NII, SPOT)) -- which queues behind any abandoned request
    end
    local function measure() return (json.decode(exchange("/settle").body)) end
    local function descriptors(pid) return #files.list("/proc/" .. pid .. "/fd") end

    local pid = measure().pid
    local open = descriptors(pid)
    soak(2000)
    local before = measure()
    soak(4000)
    local halfway = measure()
    soak(4000)
    servers.await("descriptors to close", function() return descriptors(pid) <= open end)
    local after = measure()
    kept:close()
    assert.same({ pid, 0 }, { after.pid, after.live })
    -- One block left by each request of one kind would pass the bound on malloc. Resident memory wavers by 4 MB.
    for measured, most in pairs({ malloc = 2 ^ 14, resident = 2 ^ 24 }) do
      assert.is_true(after[measured] - before[measured] < most, json.encode({ before, after }))
    end
    -- A table of LuaJIT's own doubles or halves now and then, while a leak would grow in both halves.
    local steady_growth = math.min(halfway.lua - before.lua, after.lua - halfway.lua)
    assert.is_true(steady_growth < 2 ^ 17, json.encode({ before, halfway, after }))
    assert.same({}, files.list(server.folder .. "/temp"))
  end)
end)
