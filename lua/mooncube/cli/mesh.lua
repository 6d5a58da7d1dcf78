---`mooncube mesh`: from a volume file to a mesh file.
local mc = require "mooncube"

local ffi = require "ffi"
local mesh = require "mooncube.mesh"
local native = require "mooncube.native"
local report = require "mooncube.cli.report"
local surface = require "mooncube.surface"
local values = require "mooncube.cli.values"

local C = native.C

---Refuses, before any work, an output that could not or should not be written.
---@param input string
---@param output string
local function check_output(input, output)
  if C.mc_same_file(input, output) then report.wrong_usage('the output "%s" is the input', output) end
  if C.mc_mesh_check_extension(output) ~= C.MC_OK then report.wrong_usage("%s", ffi.string(C.mc_last_error())) end
  native.call("mesh", C.mc_mesh_check_destination, output)
end

---@param input string
---@param output string
---@param options table<string, any>
local function mesh_file(input, output, options)
  local start = mc.clock()
  local volume = mc.load_volume(input, { spacing = options.spacing, device = options.device })
  if options.frame and not volume.frame then
    error(('cannot convert to %s: "%s" does not say which frame it is in'):format(options.frame, input), 0)
  end
  local result = mc.marching_cubes(volume, options.level, { inside = options.inside, closed = options.closed })
  result:save(output, { frame = options.frame })
  report.say("%s: %d vertices, %d triangles, %.2f s", output, #result.vertices, #result.faces, mc.clock() - start)
  if #result.faces == 0 then report.warn('"%s" has no surface at this level, so the mesh is empty', input) end
end

---@type mc.cli.Command
return {
  name = "mesh",
  summary = "Extract the surface of a volume at a level, and save it as a mesh",
  operands = "INPUT",
  flags = {
    { name = "--output", short = "-o", value = "OUTPUT", required = true, help = "the file to write: .ply or .stl" },
    {
      name = "--level", value = "X", required = true, read = values.number, expects = "a number, such as 100 or -0.5",
      help = "the value on the surface",
    },
    {
      name = "--inside", value = "above|below", read = values.choice(surface.sides), expects = "above or below",
      help = "which samples are inside (default: above, or equal)",
    },
    { name = "--closed", help = "close the surface at the border and around NaN" },
    {
      name = "--spacing", value = "X,Y,Z", read = values.spacing, more = values.following_numbers,
      expects = "one or three positive numbers, such as 0.5 or 0.5,0.5,2",
      help = "the distance between samples (default: the input's)",
    },
    {
      name = "--frame", value = "RAS|LPS", read = values.choice(mesh.frames), expects = "RAS or LPS",
      help = "the frame to save in (default: the input's)",
    },
    {
      name = "--device", value = "D", read = values.device, expects = "cpu, cuda or cuda:N",
      help = "cpu, cuda or cuda:N (default: MOONCUBE_DEVICE, or cpu)",
    },
  },
  run = function(inputs, options)
    if #inputs ~= 1 then report.wrong_usage('mesh takes one INPUT, got %d; see "mooncube mesh --help"', #inputs) end
    check_output(inputs[1], options.output)
    mesh_file(inputs[1], options.output, options)
    return report.DONE
  end,
}
