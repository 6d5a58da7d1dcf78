---Whether a mesh can be printed, and what is wrong where.
local check = require "mooncube.core.check"
local ffi = require "ffi"
local handle = require "mooncube.core.handle"
local job = require "mooncube.core.job"
local mesh = require "mooncube.mesh.mesh"
local native = require "mooncube.core.native"

local C = native.C

---@class mc.Mesh
local Mesh = mesh.methods

---@class mc.MeshFault
---@field faces mc.Array int64: the rows of the triangles that have it
---@field position number[] of the first

---@class mc.MeshReport
---@field printable boolean
---@field closed boolean
---@field manifold boolean
---@field outward boolean
---@field triangles integer
---@field pieces integer with the cavities
---@field cavities integer
---@field euler integer vertices, less edges, plus triangles
---@field area number
---@field volume? number of a closed mesh
---@field unit? string the mesh's
---@field boundary_edges integer used by one triangle
---@field branching_edges integer used by more than two
---@field flipped_edges integer used by two, in the same direction
---@field pinches integer vertices whose triangles form several fans
---@field inverted_pieces integer that face the wrong way
---@field crossings integer triangles that cross or touch another
---@field degenerate integer triangles with no area
---@field faults table<string, mc.MeshFault> for each of those seven counts that is not 0

local reports = {}

---Each kind of fault: its field, and what is said of one and of several.
reports.FAULTS = {
  { "boundary_edges", "edge borders a hole", "edges border a hole" },
  { "branching_edges", "edge has more than two triangles", "edges have more than two triangles" },
  { "flipped_edges", "edge joins triangles that face opposite ways", "edges join triangles that face opposite ways" },
  { "pinches", "vertex pinches surfaces together", "vertices pinch surfaces together" },
  { "inverted_pieces", "piece is inside out", "pieces are inside out" },
  { "crossings", "triangle crosses or touches another", "triangles cross or touch another" },
  { "degenerate", "triangle has no area", "triangles have no area" },
}

---@param count integer
---@param one string
---@param several string
---@return string
local function counted(count, one, several) return ("%d %s"):format(count, count == 1 and one or several) end

---@param report mc.MeshReport
---@return string
local function measures(report)
  local function measure(name, power)
    return (", %s %.6g%s"):format(name, report[name], report.unit and (" %s^%d"):format(report.unit, power) or "")
  end
  local cavities = report.cavities > 0 and " and " .. counted(report.cavities, "cavity", "cavities") or ""
  local pieces = report.cavities > 0 and counted(report.pieces - report.cavities, "body", "bodies")
    or counted(report.pieces, "piece", "pieces")
  return ("%s in %s%s%s%s"):format(counted(report.triangles, "triangle", "triangles"), pieces, cavities,
    measure("area", 2), report.volume and measure("volume", 3) or "")
end

local metatable = {}

---@param report mc.MeshReport
---@return string
function metatable.__tostring(report)
  if report.triangles == 0 then return "not printable: there are no triangles" end
  local lines = { (report.printable and "printable: " or "not printable: ") .. measures(report) }
  for _, kind in ipairs(reports.FAULTS) do
    local count, fault = report[kind[1]], report.faults[kind[1]]
    if fault then
      lines[#lines + 1] = ("  %s, %sat (%.6g, %.6g, %.6g)"):format(counted(count, kind[2], kind[3]),
        count > 1 and "the first " or "", unpack(fault.position))
    end
  end
  return table.concat(lines, "\n")
end

---@param found any a C `mc_mesh_report`
---@param faulty_faces mc.Array which this frees
---@param unit string?
---@return mc.MeshReport
local function report_of(found, faulty_faces, unit)
  local report = { triangles = faulty_faces.shape[2], volume = found.closed and found.volume or nil, unit = unit }
  report.faults = {}
  for _, name in ipairs({ "printable", "closed", "manifold", "outward", "area" }) do report[name] = found[name] end
  for _, name in ipairs({ "pieces", "cavities", "euler" }) do report[name] = tonumber(found[name]) end
  for _, kind in ipairs(reports.FAULTS) do
    local name = kind[1]
    local number = C["MC_MESH_" .. name:upper()]
    local fault = found.faults[number]
    report[name] = tonumber(fault.count)
    if report[name] > 0 then
      local marks, at = faulty_faces[number + 1], fault.position
      report.faults[name] = { faces = marks:find(), position = { at[0], at[1], at[2] } }
      marks:free()
    end
  end
  faulty_faces:free()
  return setmetatable(report, metatable)
end

local OPTIONS = check.names("async")

---Whether the mesh can be printed: it is closed, manifold and outward, and has a triangle, but none that crosses
---another or has no area. The report prints in plain words, and its `faults` tell where each kind of fault is.
---@param options? mc.JobOptions
---@return mc.MeshReport
function Mesh:check(options)
  local unit = mesh.check("check", self).unit
  local found, faulty_faces = ffi.new("mc_mesh_report"), handle.new()
  if job.is_wanted("check", check.options("check", options, OPTIONS)) then
    return job.start_by(mesh.call, "check", function(running)
      native.check("check", C.mc_mesh_check_finish(running, found, faulty_faces))
      return report_of(found, faulty_faces, unit)
    end, C.mc_mesh_check_start, self) --[[@as any]]
  end
  mesh.call("check", C.mc_mesh_check, self, found, faulty_faces)
  return report_of(found, faulty_faces, unit)
end

return reports
