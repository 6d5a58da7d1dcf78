---Whether the MRI's surface can be printed, with the tree that this takes.
local geometry = require "bench.geometry"

---@param device string
---@return bench.Job?
---@return string?
local function prepare(device)
  local surface, reason = geometry.surface(device)
  if not surface then return nil, reason end
  local function inspect(report)
    local differs = device ~= "cpu" and tostring(report) ~= tostring(surface:to("cpu"):check())
    return {
      input_bytes = 12 * (#surface.vertices + #surface.faces), output_bytes = 0,
      summary = ("%d crossings"):format(report.crossings),
      fault = differs and "the report differs from the CPU's" or not report.printable and tostring(report) or nil,
    }
  end
  return {
    run = function() return surface:check() end, release = function() end, inspect = inspect,
    peer_inputs = geometry.for_peers(surface),
  }
end

---@type bench.Workload[]
return {
  { name = "finish/check", targets = { cpu = { speedup = 3 }, cuda = { milliseconds = 60 } }, prepare = prepare },
}
