local command = require "spec.support.command"
local devices = require "spec.support.devices"
local fails = require "spec.support.fails"
local files = require "spec.support.files"
local mc = require "mooncube"
local solids = require "spec.support.solids"

-- A body with no symmetry.
local function lump(samples, device)
  return mc.sample(function(x, y, z)
    local bumps = 0.16 * mc.sin(4 * x + 1) * mc.sin(3 * y + z) + 0.1 * mc.sin(5 * z + 2 * x)
    return mc.sqrt(x * x + 1.2 * y * y + 1.5 * z * z) - 1 + bumps
  end, { shape = samples, min = -1.4, max = 1.4, device = device }):marching_cubes(0, { inside = "below" })
end

local function motion(seed, scale)
  return mc.compose(5 * mc.random.normal(3, { seed = seed }), mc.random.normal(4, { seed = 50 + seed }), scale or 1)
end

devices.each(function(device)
  local function array(rows) return mc.array(rows, { device = device }) end

  describe("mc.compare", function()
    it("measures a cube in a larger one", function()
      local found = mc.compare(solids.cube(device), solids.box({ -1, -1, -1 }, { 2, 2, 2 }, device))
      assert.near(math.sqrt(3), found.hausdorff, 1e-6)
      -- On a face of the larger, each of two coordinates is off by up to 1 over two thirds of its range.
      assert.near(math.sqrt((6 * 1 + 54 * (1 + 2 * 2 / 9)) / 60), found.rms, 1e-6)
      assert.same({ -1, -1, -1, -1, -1, -1, -1, -1 }, found.distances:totable())
    end)

    it("weighs by area, however the surfaces are cut", function()
      local floor = mc.mesh(array({ { 0, 0, 0 }, { 1, 0, 0 }, { 1, 1, 0 }, { 0, 1, 0 }, { 0.01, 0.02, 0 } }),
        { { 1, 2, 5 }, { 2, 3, 5 }, { 3, 4, 5 }, { 4, 1, 5 } })
      local ramp = mc.mesh(array({ { 0, 0, 0 }, { 1, 0, 1 }, { 1, 1, 1 }, { 0, 1, 0 } }), { { 1, 2, 3 }, { 1, 3, 4 } })
      local root = math.sqrt(2)
      assert.near((1 / (2 * root) + root / 2) / (1 + root), mc.compare(floor, ramp).mean, 1e-7)
      local same = mc.compare(floor, solids.with_faces(floor, { { 1, 2, 4 }, { 2, 3, 4 } }))
      assert.is_true(same.hausdorff < 1e-12)
    end)

    it("finds a furthest point that is no vertex", function()
      local box = solids.box({ 0, 0, 0 }, { 1, 0.7, 3 }, device)
      local found = mc.compare(box, solids.with_faces(box, box.faces:slice({ 1, 10 })))
      assert.equal(0, found.distances:abs():max():item())
      assert.near(0.35, found.hausdorff, 1e-5)
    end)

    it("converts the second mesh, and ignores vertices that no face uses", function()
      local a, b = solids.cube(device), solids.box({ -10, -10, 0 }, { 0, 0, 10 }, device)
      b.vertices = mc.concat({ b.vertices, mc.full({ 1, 3 }, 99, { dtype = "float32", device = device }) })
      a.frame, a.unit, b.frame, b.unit = "RAS", "cm", "LPS", "mm"
      assert.is_true(mc.compare(a, b).hausdorff < 1e-6)
    end)

    it("needs two surfaces", function()
      local cube = solids.cube(device)
      fails("compare: the second argument must be a mesh", mc.compare, cube, "b.stl")
      fails("align: the first mesh has no area", mc.align, solids.with_faces(cube, { { 1, 1, 2 } }), cube)
    end)
  end)

  describe("mc.align #nosanitize", function()
    local body = lump(20, device)

    -- By how much the found motion misplaces a vertex, at most.
    local function error_of(a, b, matrix, options)
      local found = mc.align(a:transform(matrix), b, options)
      return (a:transform(matrix):transform(found).vertices - a.vertices):length():max():item()
    end

    it("undoes a large turn", function() assert.is_true(error_of(body, body, motion(1)) < 1e-4) end)

    it("finds a scale", function() assert.is_true(error_of(body, body, motion(2, 25), { scale = true }) < 1e-4) end)

    it("bears noise, and surfaces that share only a part", function()
      local fine = lump(27, device)
      local function part(mesh, low, high)
        local x = mesh.vertices:take(mesh.faces):mean(2):slice({}, 1)
        return solids.with_faces(mesh, mesh.faces:take(x:gt(low):logical_and(x:lt(high)):find()))
      end
      fine.vertices = fine.vertices + mc.random.normal(fine.vertices.shape, { std = 0.005, seed = 1, device = device })
      assert.is_true(error_of(part(fine, -0.4, 2), part(body, -2, 0.5), motion(3)) < 0.04)
    end)

    it("turns a symmetric body no more than it must", function()
      local cube, nudge = solids.cube(device), mc.compose({ 3, 0, 1 }, mc.quat.from_axis_angle({ 1, 2, 3 }, 0.3))
      assert.is_true(error_of(cube, cube, nudge) < 1e-5)
    end)
  end)
end)

describe("mooncube compare", function()
  local folder
  before_each(function()
    folder = files.temp_dir()
    solids.cube("cpu"):save(folder .. "/a.stl")
    solids.box({ 0, 0, 0.25 }, { 1, 1, 1.25 }, "cpu"):save(folder .. "/b.ply")
  end)

  it("prints the distances", function()
    local result = command.run(folder, "compare a.stl b.ply")
    assert.same({ 0, "" }, { result.status, result.stderr })
    assert.matches("\nhausdorff +0.25\nsigned +0 to 0.25,", result.stdout)
  end)

  it("aligns first, and prints JSON #nosanitize", function()
    local facts = command.records(command.run(folder, "compare a.stl b.ply --align --json").stdout)[1]
    assert.near(0.25, facts.matrix[3][4], 1e-6)
    assert.is_true(facts.hausdorff < 1e-6)
  end)

  it("says what is wrong", function()
    assert.equal(2, command.run(folder, "compare a.stl").status)
    local result = command.run(folder, "compare a.stl absent.stl")
    assert.equal(1, result.status)
    assert.matches("absent.stl", result.stderr)
  end)
end)
