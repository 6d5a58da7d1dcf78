---The meshes that the steps of `mooncube mesh` have made, as the page gets them.
local Packet = require "mooncube.cli.view.packet"

---@class mc.cli.Model
---@field surfaces mc.Mesh[]
---@field parts? table[] if they are a scene
---@field result mc.cli.Result
---@field formats string[] that can hold it
---@field is_draft? boolean
---@field is_from_file boolean
local Model = {}
Model.__index = Model

---A browser cannot hold a buffer or a string that is much larger than these take.
local MOST_TRIANGLES = 20e6
local PAUSE_SECONDS = 0.02

---@param fields table
---@return mc.cli.Model
function Model.new(fields) return setmetatable(fields, Model) end

---@param surfaces mc.Mesh[]
---@return mc.Array[] arrays all vertices, all faces counted from 0 among those, and the colours of those that have them
local function arrays_of(surfaces)
  local vertices, faces, colors, first = {}, {}, {}, 0
  for _, surface in ipairs(surfaces) do
    if surface.vertices.device ~= "cpu" then surface = surface:to("cpu") end
    table.insert(vertices, surface.vertices)
    table.insert(faces, surface.faces:astype("int32") + (first - surface.index_base))
    if surface.colors then table.insert(colors, surface.colors:slice({}, { 1, 3 })) end
    first = first + #surface.vertices
  end
  for _, list in ipairs({ faces, colors }) do
    for _, array in ipairs(list) do table.insert(vertices, array) end
  end
  return vertices
end

---@param header table<string, any> to add to
---@return mc.cli.Packet
function Model:packet(header)
  local result, triangles, first = self.result, 0, self.surfaces[1] or {}
  header.parts = {}
  for position, surface in ipairs(self.surfaces) do
    header.parts[position] = {
      number = self.parts and self.parts[position].label or position, name = surface.name, color = surface.color,
      vertices = #surface.vertices, triangles = #surface.faces, has_colors = surface.colors ~= nil,
    }
    triangles = triangles + #surface.faces
  end
  if triangles > MOST_TRIANGLES then
    error(("the model has %d triangles, and a page takes %d; blur it, simplify it or crop it")
      :format(triangles, MOST_TRIANGLES), 0)
  end
  header.is_scene, header.is_draft, header.is_from_file = self.parts ~= nil, self.is_draft, self.is_from_file
  header.frame, header.unit = first.frame, first.unit or first.frame and "mm"
  header.level = tonumber(result.level)
  return Packet.new(header, arrays_of(self.surfaces))
end

---Each part is judged by itself, as `mooncube check` does.
---@param pause fun() is called now and then
---@return table[] reports
function Model:check(pause)
  local reports = {}
  for position, surface in ipairs(self.surfaces) do
    local job = surface:check({ async = true }) --[[@as mc.Job]]
    local finished, found = pcall(function()
      repeat pause() until job:wait(PAUSE_SECONDS)
      return job:wait()
    end)
    if not finished then
      job:cancel()
      error(found, 0)
    end
    local faults = {}
    for line in tostring(found):gmatch("\n  ([^\n]+)") do faults[#faults + 1] = line end
    reports[position] = {
      printable = found.printable, bodies = found.pieces - found.cavities, area = found.area, volume = found.volume,
      faults = faults,
    }
  end
  return reports
end

return Model
