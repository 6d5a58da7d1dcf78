---`mooncube mesh`: from volume files to mesh files.
local Plan = require "mooncube.cli.plan"
local batch = require "mooncube.cli.batch"
local flags = require "mooncube.cli.flags"
local mesh = require "mooncube.mesh"
local ranks = require "mooncube.cli.ranks"
local report = require "mooncube.cli.report"
local runtime = require "mooncube.runtime"
local stream = require "mooncube.stream"
local streaming = require "mooncube.cli.streaming"
local surface = require "mooncube.surface"
local system = require "mooncube.cli.system"
local values = require "mooncube.cli.values"

---@param inputs string[]
---@param options table<string, any>
---@return integer status
local function run(inputs, options)
  if #inputs == 0 then report.wrong_usage('mesh needs an INPUT; see "mooncube mesh --help"') end
  for _, name in ipairs(options.labels and { "level", "inside", "smooth" } or {}) do
    if options[name] then report.wrong_usage("--%s does not go with --labels, as labels are not amounts", name) end
  end
  flags.check(options)
  if options.level == "auto" then options.level = nil end
  if options.smooth == 0 then options.smooth = nil end
  options.together = options.mpi and #inputs == 1
  streaming.check_usage(options)
  system.die_on_interrupt()
  local plan = Plan.new(inputs, options)
  options.device = runtime.device_name(options.mpi and ranks.device(options.device)
    or runtime.device("mesh", options.device))
  return batch.run(plan, options)
end

---@type mc.cli.Command
return {
  name = "mesh",
  summary = "Extract the surface of each volume, and save it as a mesh",
  operands = "INPUT...",
  flags = flags.with_reading({
    {
      name = "--output", short = "-o", value = "OUTPUT", required = true,
      help = "a .ply, .stl, .obj or .glb file; may hold {name} and {label}",
    },
    {
      name = "--level", value = "X|auto", read = values.level, expects = "auto or a number, such as 100 or -0.5",
      help = "the value on the surface (default: auto, by Otsu's method)",
    },
    {
      name = "--inside", value = "above|below", read = values.choice(surface.sides), expects = "above or below",
      help = "which samples are inside (default: above, or equal)",
    },
    { name = "--labels", help = "write a closed mesh for each label of a segmentation" },
    { name = "--closed", help = "close the surface at the border and around NaN" },
    {
      name = "--crop", value = "X,Y,Z", read = values.crop, more = values.rest_of_triple,
      expects = "three ranges FIRST:LAST or FIRST:LAST:STEP that count from 1, such as 10:200,:,1:-1:2",
      help = "the samples to keep, each axis as FIRST:LAST[:STEP]",
    },
    {
      name = "--spacing", value = "X,Y,Z", read = values.spacing, more = values.rest_of_triple,
      expects = "one or three positive numbers, such as 0.5 or 0.5,0.5,2",
      help = "the distance between samples (default: the input's)",
    },
    {
      name = "--smooth", value = "SIGMA", read = values.length, expects = "a number from 0 up, such as 0.8",
      help = "blur the volume first; SIGMA is in its unit of length",
    },
    { name = "--largest", help = "keep only the largest part, with its cavities" },
    {
      name = "--simplify", value = "FRACTION", read = values.fraction,
      expects = "a number above 0 and at most 1, such as 0.25", help = "keep this share of the triangles",
    },
    {
      name = "--frame", value = "RAS|LPS", read = values.choice(mesh.frames), expects = "RAS or LPS",
      help = "the frame to save in (default: the input's)",
    },
    { name = "--ascii", help = "write PLY or STL as text" },
    { name = "--preview", value = "PNG", help = "also draw the mesh; may hold {name} and {label}" },
    {
      name = "--device", value = "D", read = values.device, expects = "cpu, cuda or cuda:N",
      help = "cpu, cuda or cuda:N (default: MOONCUBE_DEVICE, or cpu)",
    },
    {
      name = "--max-memory", value = "SIZE", read = stream.bytes_of, expects = "a size such as 256M or 4G",
      help = "mesh a few planes at a time, within this much memory",
    },
    { name = "--mpi", help = "share one volume, or many inputs, among MPI's ranks" },
    { name = "--json", help = "print one line of JSON for each input" },
    { name = "--resume", help = "skip the files that are already there" },
  }),
  run = run,
}
