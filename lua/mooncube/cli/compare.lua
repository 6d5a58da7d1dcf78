---`mooncube compare`: how far two meshes lie from each other.
local mc = require "mooncube"

local Progress = require "mooncube.cli.progress"
local json = require "mooncube.cli.json"
local previews = require "mooncube.cli.previews"
local report = require "mooncube.cli.report"
local system = require "mooncube.cli.system"

---@param name string
---@param format string
---@param ... any
local function row(name, format, ...) report.say("%-10s " .. format, name, ...) end

---@param facts table<string, any>
local function print_facts(facts)
  local unit = facts.unit and " " .. facts.unit or ""
  for line, entries in ipairs(facts.matrix or {}) do
    row(line == 1 and "matrix" or "", "%13.7g %13.7g %13.7g %13.7g", unpack(entries))
  end
  for _, name in ipairs({ "mean", "rms", "hausdorff" }) do row(name, "%.6g%s", facts[name], unit) end
  row("signed", "%.6g to %.6g%s, at the vertices of A; negative is inside B", facts.signed[1], facts.signed[2], unit)
end

---A few stray vertices would leave all the rest white, so the colours end where this share of the vertices do.
local COLORED_SHARE = 0.98

---@param a mc.Mesh
---@param distances mc.Array
---@return mc.Mesh
local function colored(a, distances)
  local sizes = distances:abs():sort()
  local reach = sizes:get(math.ceil(COLORED_SHARE * #sizes))
  if reach == 0 then reach = sizes:get(#sizes) end
  return (a:color_by(distances, { colormap = "diverging", range = reach > 0 and { -reach, reach } or nil }))
end

---@type mc.cli.Command
return {
  name = "compare",
  summary = "Measure how far two meshes lie from each other",
  operands = "A B",
  flags = {
    { name = "--align", help = "first lay A on B by a rigid motion, and show that" },
    { name = "--preview", value = "PNG", help = "draw A in the colours of its distances from B" },
    { name = "--json", help = "print one JSON object" },
  },
  run = function(inputs, options)
    if #inputs ~= 2 then
      report.wrong_usage('compare takes two mesh files, got %d; see "mooncube compare --help"', #inputs)
    end
    system.die_on_interrupt()
    previews.check_path(options.preview, inputs)
    local progress, both = Progress.new(1), inputs[1] .. " with " .. inputs[2]
    local function load(path)
      progress:show("reading", path)
      return (mc.load_mesh(path))
    end
    local a, b = load(inputs[1]), load(inputs[2])
    local facts = { a = inputs[1], b = inputs[2], unit = a.unit }
    if options.align then
      progress:show("aligning", both)
      facts.matrix = mc.align(a, b):totable()
      a = a:transform(facts.matrix)
    end
    progress:show("comparing", both)
    local found = mc.compare(a, b)
    facts.mean, facts.rms, facts.hausdorff = found.mean, found.rms, found.hausdorff
    facts.signed = { found.distances:min():item(), found.distances:max():item() }
    if options.preview then
      local legends = { colorbar = { title = a.unit or "distance" }, scalebar = true }
      previews.save(colored(a, found.distances), options.preview, legends, progress)
      facts.preview = options.preview
    end
    if options.json then report.say("%s", json.encode(facts)) else print_facts(facts) end
    return report.DONE
  end,
}
