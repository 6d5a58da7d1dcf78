---The two meshes that `compare` and `align` take.
local errors = require "mooncube.core.errors"
local ffi = require "ffi"
local merge = require "mooncube.mesh.merge"
local mesh = require "mooncube.mesh.mesh"
local native = require "mooncube.core.native"

---@param operation string
---@param which string
---@param value any
local function check_surface(operation, which, value)
  if not mesh.is_mesh(value) then
    errors.raise(operation, "the %s argument must be a mesh, got %s", which, errors.show(value))
  end
  local area = ffi.new("double[1]")
  mesh.call(operation, native.C.mc_mesh_area, value, area)
  if area[0] == 0 then errors.raise(operation, "the %s mesh has no area", which) end
  if area[0] - area[0] ~= 0 then errors.raise(operation, "the %s mesh has a vertex that is not finite", which) end
end

---@param operation string
---@param a any
---@param b any
---@return mc.Mesh a
---@return mc.Mesh b in the frame and unit of `a`
return function(operation, a, b)
  check_surface(operation, "first", a)
  check_surface(operation, "second", b)
  if a.vertices.device ~= b.vertices.device then
    errors.raise(operation, "the meshes are on %s and %s; move one with mesh:to", a.vertices.device, b.vertices.device)
  end
  return a, merge.converted(operation, b, a)
end
