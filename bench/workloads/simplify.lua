---The MRI's surface brought down to a tenth, alone and as the last step from the scan to a model that can be printed.
local expressions = require "bench.expressions"
local geometry = require "bench.geometry"
local mc = require "mooncube"

local free_mesh = expressions.free_mesh

local FRACTION, BYTES_PER_TRIANGLE, TRIANGLES = 0.1, 200, 4034088

---@param model mc.Mesh
---@param source mc.Mesh what it was simplified from
---@return string? fault
local function fault_of(model, source)
  local found, expected = model:check(), source:check()
  if not found.printable then return tostring(found) end
  if found.pieces ~= expected.pieces or found.euler ~= expected.euler then return "its topology has changed" end
  if math.abs(#model.faces - FRACTION * #source.faces) > 2 then return "it is not a tenth" end
  if model.vertices.device == "cpu" then return nil end
  local twin = source:to("cpu"):simplify(FRACTION)
  local is_same = twin.vertices:tobytes() == model.vertices:tobytes() and twin.faces:tobytes() == model.faces:tobytes()
  return not is_same and "it differs from the CPU's" or nil
end

---@param model mc.Mesh
---@param source mc.Mesh
---@param input_bytes integer
---@return bench.Outcome
local function outcome_of(model, source, input_bytes)
  return {
    input_bytes = input_bytes, output_bytes = 12 * (#model.vertices + #model.faces),
    summary = ("%d triangles"):format(#model.faces), fault = fault_of(model, source),
  }
end

---@param device string
---@return bench.Job?
---@return string?
local function prepare_simplify(device)
  local surface, reason = geometry.surface(device)
  if not surface then return nil, reason end
  return {
    run = function() return surface:simplify(FRACTION) end, release = free_mesh,
    inspect = function(model) return outcome_of(model, surface, 12 * (#surface.vertices + #surface.faces)) end,
    peer_inputs = geometry.for_peers(surface),
  }
end

---@param device string
---@return bench.Job?
---@return string?
local function prepare_print(device)
  local samples, reason = geometry.mri(device)
  if not samples then return nil, reason end
  local function smooth_body()
    return mc.volume(samples):smooth(1):marching_cubes(geometry.LEVEL, { closed = true }):largest():smooth(10)
  end
  return {
    run = function() return smooth_body():simplify(FRACTION) end, release = free_mesh,
    inspect = function(model) return outcome_of(model, smooth_body(), samples.size) end,
    peer_inputs = { samples = samples },
  }
end

---@type bench.Workload[]
return {
  {
    name = "finish/simplify", targets = { cpu = { speedup = 3 }, cuda = { milliseconds = 400 } },
    scratch_limit = BYTES_PER_TRIANGLE * TRIANGLES, prepare = prepare_simplify,
  },
  { name = "job/print", targets = { cpu = { speedup = 4 }, cuda = { milliseconds = 500 } }, prepare = prepare_print },
}
