-- Other people's readers open the mesh files that mooncube writes.
local files = require "spec.support.files"
local mc = require "mooncube"
local process = require "spec.support.process"

describe("an independent mesh reader", function()
  -- A ball with a cavity, off the origin, and different along each axis.
  local function shell(normals)
    local mesh = mc.marching_cubes(mc.sample(function(x, y, z) return mc.abs(mc.sqrt(x * x + y * y + z * z) - 3) end,
      { shape = { 9, 10, 11 }, min = -5, max = 5 }), 1.2, { inside = "below", normals = normals })
    mesh = mesh:transform({ { 1, 0, 0, 20 }, { 0, 2, 0, -3 }, { 0, 0, 3, 0.1 } })
    mesh.frame = "RAS"
    return mesh
  end

  local function at_corners(mesh, rows, frame)
    local numbers, sign = {}, frame == mesh.frame and 1 or -1
    rows = rows:totable()
    for _, face in ipairs(mesh.faces:totable()) do
      for _, vertex in ipairs(face) do
        for axis, value in ipairs(rows[vertex]) do numbers[#numbers + 1] = axis < 3 and sign * value or value end
      end
    end
    return numbers
  end

  -- From RAS to the patient's left, top and front.
  local function upright(numbers, scale)
    for n = 1, #numbers, 3 do
      numbers[n], numbers[n + 1], numbers[n + 2] = -scale * numbers[n], scale * numbers[n + 2], scale * numbers[n + 1]
    end
    return numbers
  end

  local function assert_close(expected, found, tolerance, path)
    assert.equal(#expected, #found, path)
    local worst = 0
    for i, value in ipairs(expected) do worst = math.max(worst, math.abs(value - found[i])) end
    assert.near(0, worst, tolerance, path)
  end

  for _, reader in ipairs({ "trimesh", "vtkmodules" }) do
    it(reader .. " finds the same triangles, normals and frame in every format #nosanitize", function()
      local folder, cases = files.temp_dir(), {}
      local python = os.getenv("MOONCUBE_PYTHON") or "/usr/bin/python3"
      local command = { python, "spec/support/python/read_meshes.py", reader }
      for frame, mesh in pairs({ RAS = shell(false), LPS = shell(true) }) do
        for _, name in ipairs({ "a.ply", "text.ply", "a.stl", "text.stl", "a.obj", "a.glb" }) do
          local path = ("%s/%s-%s"):format(folder, frame, name)
          mesh:save(path, { frame = frame, ascii = name:find("text") ~= nil })
          cases[#cases + 1], command[#command + 1] = { mesh = mesh, frame = frame, path = path }, path
        end
      end
      local result = process.run(command)
      if result.status == 3 or result.status == 127 then return pending("needs the Python module " .. reader) end
      assert.equal(0, result.status, result.stderr)
      local found = assert(loadstring(result.stdout))()
      for i, case in ipairs(cases) do
        local mesh, path = case.mesh, case.path
        local is_scene = path:find("glb$")
        local function expected(rows, scale)
          return is_scene and upright(at_corners(mesh, rows, "RAS"), scale) or at_corners(mesh, rows, case.frame)
        end
        assert_close(expected(mesh.vertices, 1e-3), found[i].positions, is_scene and 1e-8 or 0, path)
        if mesh.normals and not path:find("stl$") then
          assert_close(expected(mesh.normals, 1), found[i].normals, 1e-6, path)
        end
        if reader == "vtkmodules" and not is_scene then
          assert.matches("SPACE=" .. case.frame, found[i].comment)
        end
      end
    end)
  end

  it("admesh finds nothing to repair in STL #nosanitize", function()
    local mesh, path = shell(false), files.temp_dir() .. "/a.stl"
    for form, ascii in pairs({ Binary = false, ASCII = true }) do
      mesh:save(path, { ascii = ascii, frame = "LPS" })
      local result = process.run({ "admesh", "--exact", "--normal-values", path })
      if result.status == 127 then return pending("needs admesh") end
      assert.equal(0, result.status, result.stderr)
      local function reported(name) return tonumber(result.stdout:match(name .. "%s*[:=]%s*([-%d.]+)")) end
      assert.matches(form .. " STL file", result.stdout)
      assert.equal(#mesh.faces, reported("Number of facets"))
      assert.near(1, reported("Volume") / mesh:volume(), 1e-4)
      assert.near(-mesh:bounds()[1], reported("Max X"), 1e-5)
      for _, fault in ipairs({ "disconnected facets", "Degenerate facets", "Backwards edges", "Normals fixed" }) do
        assert.equal(0, reported(fault), fault)
      end
    end
  end)
end)
