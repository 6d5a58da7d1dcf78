---Mesh files as inputs of `mesh`, `info` and `check`.
local flags = require "mooncube.cli.flags"
local merge = require "mooncube.mesh.merge"
local meshes = require "mooncube.io.meshes"
local system = require "mooncube.cli.system"
local values = require "mooncube.cli.values"

local mesh_input = {}

---Raw samples may be in a file of any name.
---@param path string
---@param options table<string, any>
---@return boolean
function mesh_input.is_mesh(path, options)
  return not options.shape and meshes.stem_of(path) ~= nil and not system.is_folder(path)
end

---@param path string of a mesh
---@param options table<string, any>
---@return string? complaint if a flag was given that only volumes take
function mesh_input.misfit(path, options)
  for flag in flags.given(options) do
    if not (flag.suits_meshes or flag.needs_in_memory == "mesh" or flag.option_of == "save") then
      return ('%s is for volumes, and "%s" is a mesh'):format(flag.name, path)
    end
  end
  return options.together and ('--mpi cannot share one mesh, "%s", among ranks'):format(path) or nil
end

---@param path string
---@param options table<string, any>
---@return mc.Mesh[]
---@return mc.MeshFileFacts? nil if the file has no part
function mesh_input.load_parts(path, options)
  local parts, facts = meshes.load_parts(path, { device = options.device, outside_folder = options.outside_folder })
  local kept = {}
  for number, part in ipairs(parts) do
    part.unit = options.unit or part.unit
    if not values.is_among(options.omit, number) then kept[#kept + 1] = part end
  end
  if #kept == 0 and #parts > 0 then error("--omit leaves no part", 0) end
  return kept, facts
end

---@param path string
---@param options table<string, any>
---@return mc.Mesh
---@return mc.MeshFileFacts
---@return mc.Mesh[]? parts if it was joined from them
function mesh_input.load(path, options)
  local complaint = mesh_input.misfit(path, options)
  if complaint then error(complaint, 0) end
  if options.omit then
    local parts, facts = mesh_input.load_parts(path, options)
    if facts then return merge.api.merge(parts), facts, parts end
  end
  local wanted = { device = options.device or "cpu", outside_folder = options.outside_folder }
  local surface, facts = meshes.load(path, wanted)
  surface.unit = options.unit or surface.unit
  return surface, facts
end

return mesh_input
