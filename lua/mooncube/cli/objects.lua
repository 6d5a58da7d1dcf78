---What `mooncube mesh --objects` finds in one input. All objects are cut from one surface, so each keeps its place
---between the samples.
local mc = require "mooncube"

local finishing = require "mooncube.cli.finishing"
local indexing = require "mooncube.array.indexing"
local measures = require "mooncube.cli.measures"
local mesh = require "mooncube.mesh.mesh"
local pipeline = require "mooncube.cli.pipeline"
local vertex_edges = require "mooncube.surface.edges"
local C = require("mooncube.core.native").C

local objects = {}

---@param owners mc.Array the object of each item, from 1
---@return mc.Array order of the items, by object
---@return mc.Array starts how many items come before each object's, and then the total
local function grouped(owners) return owners:argsort(), owners:bincount():cumsum() end

---@param surface mc.Mesh with faces
---@param owners mc.Array the object of each vertex, which is that of all that share a face with it
---@return mc.Mesh[] by object
local function split(surface, owners)
  local vertex_order, vertex_starts = grouped(owners)
  local face_order, face_starts = grouped(owners:take(surface.faces:slice({}, 1)))
  local numbers = mc.empty(owners.shape, { dtype = surface.faces.dtype, device = owners.device })
  local places = mc.arange(1, #owners, { dtype = "int64", device = owners.device })
  numbers:put(vertex_order, places - vertex_starts:take(owners:take(vertex_order)))
  local vertices, faces = surface.vertices:take(vertex_order), numbers:take(surface.faces:take(face_order))
  local parts, vertex_ends, face_ends = {}, vertex_starts:totable(), face_starts:totable()
  for number = 1, #face_ends - 1 do
    parts[number] = mesh.like("mesh", surface)
    parts[number].vertices = vertices:slice({ vertex_ends[number] + 1, vertex_ends[number + 1] })
    parts[number].faces = faces:slice({ face_ends[number] + 1, face_ends[number + 1] })
  end
  return parts
end

---The classic method joins samples across faces, as `components` does. So one end of a vertex's edge has its object's
---label, and the other has 0.
---@param task mc.cli.Task
---@param volume mc.Volume on the CPU; its data is freed
---@param count integer the volumes in the input
---@return mc.Mesh[] # the largest first
function objects.find(task, volume, count)
  pipeline.note_volume(task, count)
  local field, level, inside, explain_emptiness = pipeline.field_of(task, pipeline.on_device(task, volume))
  local surface, edges = vertex_edges.extract(field, level, { inside = inside, closed = true })
  if #surface.faces == 0 then
    explain_emptiness()
    return {}
  end
  local labels = (inside == "below" and mc.lt or mc.ge)(field, level):components()
  field.data:free()
  local ends = indexing.take("mesh", labels.data, vertex_edges.ends(edges, labels.data.shape), C.MC_FLAT)
  local parts = split(surface, ends:max(1))
  local triangles = #surface.faces
  if task.options.largest then parts, triangles = { parts[1] }, #parts[1].faces end
  for number, part in ipairs(parts) do parts[number] = finishing.clean_up(task, part, #part.faces / triangles) end
  measures.take(task, labels, parts)
  labels.data:free()
  return parts
end

return objects
