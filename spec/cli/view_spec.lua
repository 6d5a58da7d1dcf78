-- The viewer's server, with no browser.
local command = require "spec.support.command"
local files = require "spec.support.files"
local mc = require "mooncube"
local process = require "spec.support.process"
local socket = require "socket"
local viewer = require "spec.support.viewer"

local ODD_NAME = "-it's <b>$HOME {x}\n\xff.npy"

describe("mooncube view", function()
  if not viewer.is_built() then return pending("needs libmicrohttpd") end
  local folder, temporary, server, ball

  -- Runs the command line that the page would show for a query, and gives the file that it writes.
  local function file_of_command(query)
    local line = server:json("command?" .. query).line:gsub("^mooncube", function() return command.program end)
    local elsewhere = files.temp_dir()
    process.check({ "cp", "-r", folder .. "/.", elsewhere })
    process.check({ "bash", "-c", line }, { cwd = elsewhere })
    for _, name in ipairs(files.list(elsewhere)) do
      if not files.exists(folder .. "/" .. name) then return files.read(elsewhere .. "/" .. name) end
    end
  end

  local function names_in(bytes, extension)
    local names = {}
    for n, part in ipairs(mc.load_scene(files.write(files.temp_dir() .. "/a." .. extension, bytes))) do
      names[n] = part.name
    end
    return names
  end

  setup(function()
    folder, temporary = files.temp_dir(), files.temp_dir()
    ball = mc.sample(function(x, y, z) return 10 - mc.sqrt(x * x + y * y + z * z) end,
      { shape = { 12, 13, 14 }, min = -6, max = 6, dtype = "float32" })
    ball:save(folder .. "/ball.nrrd")
    mc.save(ball.data, folder .. "/" .. ODD_NAME)
    local blocks = mc.zeros({ 26, 10, 10 }, { dtype = "uint8" })
    for n, label in ipairs({ 2, 5, 9 }) do blocks:slice({ 8 * n - 6, 8 * n + 1 }, { 2, 9 }, { 2, 9 }):assign(label) end
    mc.save(blocks, folder .. "/blocks.npy")
    mc.save_scene(mc.label_meshes(blocks), folder .. "/scene.glb")
    mc.save(mc.random.uniform({ 120, 120, 120 }, { seed = 1, dtype = "float32" }):gt(0.99), folder .. "/specks.npy")
    local inputs = "-- ball.nrrd " .. process.quote(ODD_NAME) .. " blocks.npy scene.glb specks.npy no.nii"
    server = viewer.start(folder, inputs, { TMPDIR = temporary })
  end)

  teardown(function()
    assert.same({ 0, "" }, { server.stop() })
    assert.same({}, files.list(temporary))
  end)

  it("listens on the loopback address alone", function()
    local listeners = {}
    for _, table_path in ipairs({ "/proc/net/tcp", files.exists("/proc/net/tcp6") and "/proc/net/tcp6" or nil }) do
      for address in files.read(table_path):gmatch(("(%%x+):%04X %%x+:0000 0A"):format(server.port)) do
        listeners[#listeners + 1] = address
      end
    end
    assert.same({ "0100007F" }, listeners)
  end)

  it("needs the whole token", function()
    local token = server.token
    local other = token:sub(1, -2) .. (token:sub(-1) == "0" and "1" or "0")
    for _, path in ipairs({ "", "inputs", other .. "/", token:sub(1, -2) .. "/", token .. "0/" }) do
      local answer = viewer.request(server.port, "/" .. path)
      assert.same({ 403, "Open the whole address that mooncube view printed." }, { answer.status, answer.body })
    end
    assert.equal(32, #token)
  end)

  it("refuses another Host or Origin, but not the far end of a tunnel", function()
    local function status(host, origin)
      return server:get("inputs", { headers = { Host = host, Origin = origin } }).status
    end
    for _, host in ipairs({ "example.test", "localhost.example.test", "127.0.0.1.test", "localhost:1@a", false }) do
      assert.equal(403, status(host))
    end
    for _, origin in ipairs({ "http://example.test", "null", "http://localhost:9001", "https://localhost:9000" }) do
      assert.equal(403, status("localhost:9000", origin))
    end
    assert.equal(200, status("localhost:9000", "http://localhost:9000"))
    assert.same({ 200, 200 }, { status("[::1]:1"), status("127.0.0.1") })
  end)

  it("serves its page under a strict policy, and no path", function()
    local headers = server:get("").headers
    assert.matches("^default%-src 'none'; script%-src 'self';.*frame%-ancestors 'none'",
      headers["content-security-policy"])
    assert.same({ "no-referrer", "no-store" }, { headers["referrer-policy"], headers["cache-control"] })
    for _, route in ipairs({ "ball.nrrd", "../page.lua", "%2e%2e/page.lua", folder .. "/ball.nrrd", "page/live.js" }) do
      assert.equal(404, server:get(route).status)
    end
    assert.equal("mooncube mesh ball.nrrd -o ball.stl",
      server:json("command?input=1&format=stl&color_by=blocks.npy&names=a&output=b&preview=c.png").line)
    assert.matches("must be one of", server:get("download?input=1&format=stl/../a.stl").body)
  end)

  it("bounds each request", function()
    assert.equal(400, server:get("inputs", { method = "POST" }).status)
    assert.equal(400, server:get("inputs", { headers = { ["Content-Length"] = "1000000000" } }).status)
    assert.equal(400, server:get("inputs?" .. ("a=1&"):rep(65)).status)
    assert.equal(400, server:get("model?input=1&level=1%00").status)
    assert.not_equal(200, server:get("inputs", { headers = { Padding = ("x"):rep(70000) } }).status)
    assert.equal(200, server:get("inputs", { headers = { Padding = ("x"):rep(30000) } }).status)
  end)

  it("bounds its connections, and serves again once they close", function()
    local idle = {}
    for n = 1, 64 do idle[n] = assert(socket.connect("127.0.0.1", server.port)) end
    local status = server:get("inputs").status
    for _, client in ipairs(idle) do client:close() end
    assert.is_nil(status)
    for _ = 1, 500 do
      status = status or socket.sleep(0.01) or server:get("inputs").status
    end
    assert.equal(200, status)
  end)

  it("sends the mesh and its check", function()
    local expected = mc.marching_cubes(mc.load_volume(folder .. "/ball.nrrd"), 5.5, { index_base = 0 })
    local header, bytes = server:packet("model?input=1&level=5.5")
    assert.same({ 5.5, #expected.faces }, { header.level, header.parts[1].triangles })
    assert.is_true(bytes == expected.vertices:tobytes() .. expected.faces:tobytes())
    local report = server:json("check?input=1&level=5.5")[1]
    assert.is_true(report.printable)
    assert.near(expected:volume(), report.volume, 1e-6)
    assert.matches("edges border a hole", server:json("check?input=1&level=3")[1].faults[1])
    assert.same({}, server:json("input?input=1").settings)
    assert.same({ labels = true }, server:json("input?input=3").settings)
  end)

  it("sends slices, whether or not their input is the one on show", function()
    local view = server:json("input?input=1").scan.views[1]
    assert.same({ 13, 12 }, { view.rows, view.columns })
    for _, shown in ipairs({ 1, 3 }) do
      server:body("input?input=" .. shown)
      for _, index in ipairs({ 1, 14 }) do
        local expected = ball.data:slice({}, { -1, 1, -1 }, index):transpose():tobytes()
        assert.is_true(expected == server:body("slice?input=1&view=1&index=" .. index))
      end
    end
    for _, query in ipairs({ "view=1&index=0", "view=1&index=15", "view=1&index=-1", "view=1&index=" .. ("9"):rep(30),
      "view=0&index=1", "view=4&index=1", "view=1", "index=1" }) do
      assert.equal("there is no such slice", server:get("slice?input=1&" .. query).body)
    end
  end)

  it("makes a draft from fewer samples, and without the slow steps", function()
    local draft, full = server:packet("model?input=5&level=0.5&draft"), server:packet("model?input=5&level=0.5")
    assert.same({ true }, { draft.is_draft, full.is_draft })
    assert.is_true(draft.parts[1].triangles > 0 and draft.parts[1].triangles < 0.6 * full.parts[1].triangles)
    assert.is_true(server:packet("model?input=1&level=5&triangles=20&draft").parts[1].triangles > 100)
    assert.equal(20, server:packet("model?input=1&level=5&triangles=20").parts[1].triangles)
  end)

  it("sends slices during a long step, and drops work that nobody waits for", function()
    local slice = server:body("slice?input=5&view=2&index=7")
    local endless = server:send("model?input=5&level=0.5&relax=1000000")
    socket.sleep(0.2)
    local answer = server:get("slice?input=5&view=2&index=7")
    endless:close()
    assert.is_true(answer.body == slice)
    assert.equal(200, server:get("model?input=1&level=5").status)
  end)

  it("tells what is wrong in words", function()
    for query, message in pairs({
      ["model?input=1&smooth=much"] = '%-%-smooth must be a number from 0 up.*got "much"',
      ["model?input=1&level=--largest"] = "%-%-level must be",
      ["model?input=1&level=bone"] = "Hounsfield",
      ["model?input=4&level=1"] = "%-%-level is for volumes",
      ["download?input=3&labels&format=stl"] = "must hold {label}",
      ["download?input=3&labels&format=glb&omit=1:9"] = "%-%-omit leaves no label",
      ["input?input=6"] = "no%.nii",
      ["input?input=7"] = "no such input",
      ["slice?input=4&view=1&index=1"] = "a mesh has no slices",
    }) do
      local answer = server:get(query)
      assert.matches(message, answer.body)
      assert.equal(422, answer.status)
    end
    local header, bytes = server:packet("model?input=1&level=99")
    assert.matches("no surface at level 99", header.warning)
    assert.equal("", bytes)
  end)

  it("downloads what its command line writes, whatever the input is called", function()
    local query = "input=2&level=-1e-1&closed&smooth=0.7&largest&relax=2&simplify=0.5&format=ply"
    assert.is_true(file_of_command(query) == server:body("download?" .. query))
  end)

  it("takes the clean-ups of a volume, and its objects, as the command does", function()
    local query = "input=3&level=1:6&median=1&open=1&fill_holes&min_size=5&hollow=2&objects&format=glb"
    local bytes = server:body("download?" .. query)
    assert.is_true(file_of_command(query) == bytes)
    assert.equal(#mc.decode_mesh(bytes, "glb").faces, server:packet("model?" .. query).parts[1].triangles)
  end)

  it("leaves hidden labels and parts out of both", function()
    for query, names in pairs({
      ["input=3&labels&relax=2&omit=-3:2,9&format=glb"] = { "5" }, ["input=4&omit=2&format=glb"] = { "2", "9" },
    }) do
      local bytes = server:body("download?" .. query)
      assert.same(names, names_in(bytes, "glb"))
      assert.is_true(file_of_command(query) == bytes)
    end
    assert.near(8 ^ 3, mc.decode_mesh(server:body("download?input=4&omit=1:2&format=stl"), "stl"):volume(), 16)
  end)

  it("refuses a download of an input that has changed, until it is opened again", function()
    local before = server:body("download?input=1&level=5&format=off")
    ball:crop({ 1, 6 }):save(folder .. "/ball.nrrd")
    local answer = server:get("download?input=1&level=5&format=off")
    server:body("input?input=1")
    local after = server:body("download?input=1&level=5&format=off")
    ball:save(folder .. "/ball.nrrd")
    server:body("input?input=1")
    assert.matches("has changed", answer.body)
    assert.is_true(#after < #before)
  end)

  it("ends on a signal in the middle of a download, and leaves nothing", function()
    local own_temporary = files.temp_dir()
    local other = viewer.start(folder, "specks.npy", { TMPDIR = own_temporary })
    local client = other:send("download?input=1&level=0.5&relax=1000000&format=stl")
    for _ = 1, 1000 do
      if not files.list(own_temporary)[1] then socket.sleep(0.01) end
    end
    local folders, outcome = #files.list(own_temporary), { other.stop("TERM") }
    client:close()
    assert.same({ 1, { 0, "" }, {} }, { folders, outcome, files.list(own_temporary) })
    assert.not_equal(server.token, other.token)
  end)

  it("fails at once if it cannot serve or write", function()
    for words, outcome in pairs({
      ["ball.nrrd --port " .. server.port] = { 1, "cannot listen on port" },
      ["no.nii"] = { 1, "no%.nii" },
      ["ball.nrrd --html a.stl"] = { 2, "must end in %.html" },
      ["ball.nrrd --html a.html --frame LPS"] = { 2, "%-%-frame does not go with %-%-html" },
      ["ball.nrrd no.nii --html a.html"] = { 1, "no%.nii" },
    }) do
      local result = command.run(folder, "view " .. words)
      assert.matches(outcome[2], result.stderr)
      assert.same({ outcome[1], "" }, { result.status, result.stdout })
    end
    assert.is_false(files.exists(folder .. "/a.html"))
  end)
end)
