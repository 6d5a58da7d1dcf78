---`mooncube info`: a volume's geometry and values, or a mesh's measures.
local mc = require "mooncube"

local Progress = require "mooncube.cli.progress"
local flags = require "mooncube.cli.flags"
local json = require "mooncube.cli.json"
local mesh_input = require "mooncube.cli.mesh_input"
local previews = require "mooncube.cli.previews"
local reader = require "mooncube.cli.reader"
local report = require "mooncube.cli.report"
local samples = require "mooncube.cli.samples"
local screen = require "mooncube.picture.screen"
local system = require "mooncube.cli.system"
local values = require "mooncube.cli.values"
local window = require "mooncube.picture.window"

local BINS, BAR_WIDTH = 16, 40

---@param text string
---@return any # a number or the text of a rule; a range has no one contour
local function read_level(text)
  local level = values.level(text)
  return type(level) ~= "table" and level or nil
end

---@type mc.cli.Flag[]
local FLAGS = {
  { name = "--preview", value = "PNG", help = "draw three slices of a volume, or a mesh" },
  { name = "--show", help = "print that picture, even if the output is no terminal" },
  { name = "--no-show", help = "print no picture on a terminal" },
  {
    name = "--level", value = "X", read = read_level, expects = "a number such as -0.5, or a rule such as bone",
    help = "the contour on the slices (default: the suggested level)",
  },
  unpack(flags.OF_INFO),
}

---@param facts table<string, any>
---@param volume mc.Volume
local function add_values(facts, volume)
  local min, max = samples.range(volume.data)
  facts.not_finite = volume.data.size
  if not min then return end
  facts.range = { min, max }
  facts.histogram = samples.histogram(volume.data, min, max, BINS)
  for _, count in ipairs(facts.histogram.counts) do facts.not_finite = facts.not_finite - count end
  if min ~= max then facts.level = volume:level("auto") end
end

---@param numbers number[]
---@param separator string
---@param format? string for each number's text
---@return string
local function list(numbers, separator, format)
  local texts = {}
  for position, number in ipairs(numbers) do texts[position] = (format or "%s"):format(samples.show(number + 0)) end
  return table.concat(texts, separator)
end

---@param name string
---@param text string
local function row(name, text) report.say("%-10s %s", name, text) end

---@param facts table<string, any>
local function print_geometry(facts)
  local unit, size = facts.unit and " " .. facts.unit or "", {}
  for axis = 1, 3 do size[axis] = facts.shape[axis] * facts.spacing[axis] end
  row("file", facts.input)
  row("format", facts.format)
  row("samples", list(facts.shape, " x ") .. " " .. facts.dtype)
  if facts.count > 1 then
    row("volume", (facts.index and facts.index .. " of " or "none of ") .. facts.count .. "; choose with --index")
  end
  if facts.resolutions then
    row("resolution", ("%d of %d; choose with --resolution"):format(facts.resolution, facts.resolutions))
  end
  row("spacing", list(facts.spacing, " x ") .. unit)
  local slices = samples.show_slices(facts)
  if slices then row("slices", slices) end
  row("size", list(size, " x ") .. unit)
  row("frame", facts.frame or "none")
  for line = 1, 3 do row(line == 1 and "affine" or "", list(facts.affine[line], " ", "%13s")) end
  for position, label in ipairs(facts.labels or {}) do
    local layer = facts.count > 1 and (" (%d in volume %d)"):format(label.value, label.index) or ""
    row(position == 1 and "labels" or "", ('%d "%s"%s'):format(label.label, label.name or "", layer))
  end
end

---@param labels table<integer, mc.Label>
---@return table[] list in rising order, each with its number as `label`
local function list_labels(labels)
  local entries = {}
  for number, label in pairs(labels) do
    entries[#entries + 1] =
      { label = number, name = label.name, color = label.color, index = label.index, value = label.value }
  end
  table.sort(entries, function(a, b) return a.label < b.label end)
  return entries
end

---@param facts table<string, any>
local function print_values(facts)
  if facts.not_finite > 0 then row("not finite", ("%d samples"):format(facts.not_finite)) end
  if not facts.range then return end
  row("range", samples.show(facts.range[1]) .. " to " .. samples.show(facts.range[2]))
  if facts.level then row("level", samples.show(facts.level) .. " (what mesh takes by default)") end
  local counts, edges = facts.histogram.counts, facts.histogram.edges
  local most = math.max(unpack(counts))
  report.say("")
  report.say("%13s %13s %12s  (logarithmic)", "from", "to", "samples")
  for bin, count in ipairs(counts) do
    local bar = ("#"):rep(math.ceil(BAR_WIDTH * (math.log(1 + count) / math.log(1 + most))))
    report.say("%s %12d%s", list({ edges[bin], edges[bin + 1] }, " ", "%13s"), count, count > 0 and "  " .. bar or "")
  end
end

---@param path string
---@param surface mc.Mesh
---@param facts table<string, any> to add to
local function measure_mesh(path, surface, facts)
  facts.input, facts.vertices, facts.triangles = path, #surface.vertices, #surface.faces
  facts.name, facts.color, facts.frame, facts.unit = surface.name, surface.color, surface.frame, surface.unit
  facts.normals, facts.colors = surface.normals ~= nil, surface.colors ~= nil
  facts.min, facts.max = surface:bounds()
  facts.area, facts.closed = surface:area(), facts.triangles > 0 and surface:is_closed()
  facts.volume = facts.closed and surface:volume() or nil
end

---@param facts table<string, any>
local function print_mesh(facts)
  local function with_unit(text, power) return facts.unit and text .. " " .. facts.unit .. (power or "") or text end
  local extras = (facts.normals and ", with normals" or "") .. (facts.colors and ", with colours" or "")
  row("file", facts.input)
  row("format", facts.format)
  if facts.name then row("name", ('"%s"'):format(facts.name)) end
  if facts.color then row("colour", list(facts.color, " ")) end
  if facts.parts > 1 then row("parts", ("%d"):format(facts.parts)) end
  row("vertices", ("%d%s"):format(facts.vertices, extras))
  row("triangles", ("%d"):format(facts.triangles))
  row("frame", facts.frame or "none")
  if not facts.min then return end
  local size = {}
  for axis = 1, 3 do size[axis] = facts.max[axis] - facts.min[axis] end
  row("size", with_unit(list(size, " x ")))
  row("bounds", list(facts.min, ", ") .. " to " .. list(facts.max, ", "))
  row("area", with_unit(samples.show(facts.area), "^2"))
  row("closed", facts.closed and "yes" or "no")
  if facts.volume then row("volume", with_unit(samples.show(facts.volume), "^3")) end
end

---@param path string
---@param options table<string, any>
---@param progress mc.cli.Progress
---@return table<string, any> facts
---@return mc.Mesh
---@return table drawing the options for its picture
local function inspect_mesh(path, options, progress)
  local complaint = mesh_input.misfit(path, options)
  if complaint then report.wrong_usage("%s", complaint) end
  progress:show("reading", path)
  local surface, facts = mesh_input.load(path, options) ---@type mc.Mesh, table<string, any>
  progress:show("measuring", path)
  measure_mesh(path, surface, facts)
  if not options.json then print_mesh(facts) end
  return facts, surface, { scalebar = true }
end

---@param volume mc.Volume
---@param wanted any the value of `--level`
---@param suggested number?
---@return any level of the contour; labels show their borders by themselves
local function contour_level(volume, wanted, suggested)
  if type(wanted) == "number" or type(wanted) == "cdata" then return wanted end
  if wanted then return values.level_rule(wanted) end
  return not (volume.labels or window.holds_labels(volume.data, (window.survey(volume.data)))) and suggested or nil
end

---@param path string
---@param options table<string, any>
---@param progress mc.cli.Progress
---@return table<string, any> facts
---@return mc.Volume
---@return table drawing the options for its picture
local function inspect_volume(path, options, progress)
  progress:show("reading", path)
  local facts = mc.info(path, flags.options_for("info", options))
  facts.input, facts.unit = path, options.unit or facts.unit
  facts.resolution = facts.resolutions and (options.resolution or 1)
  facts.labels = facts.labels and list_labels(facts.labels)
  facts.index = facts.count > 1 and (options.index or not facts.needs_index and 1) or nil
  if not options.json then print_geometry(facts) end -- first, as it may explain why the samples cannot be read
  progress:show("reading", path)
  local volume = reader.start(path, options)()
  progress:show("measuring", path)
  add_values(facts, volume)
  local level = (options.show or options.preview) and contour_level(volume, options.level, facts.level) or nil
  if not options.json then print_values(facts) end
  return facts, volume, { level = level }
end

---@type mc.cli.Command
return {
  name = "info",
  summary = "Show a volume's geometry, a histogram and a suggested level, or a mesh's measures",
  operands = "FILE",
  flags = FLAGS,
  run = function(inputs, options)
    if #inputs ~= 1 then report.wrong_usage('info takes one FILE, got %d; see "mooncube info --help"', #inputs) end
    flags.check(options)
    system.die_on_interrupt()
    if options.show and (options.json or options.no_show) then
      report.wrong_usage("--show does not go with %s", options.json and "--json" or "--no-show")
    end
    options.show = options.show or not (options.json or options.no_show) and screen.has_colors()
    previews.check_path(options.preview, inputs)
    local progress, inspect = Progress.new(1), mesh_input.is_mesh(inputs[1], options) and inspect_mesh or inspect_volume
    local facts, subject, drawing = inspect(inputs[1], options, progress)
    previews.save(subject, options.preview, drawing, progress)
    facts.preview = options.preview
    progress:advance()
    if options.json then report.say("%s", json.encode(facts)) end
    if options.show then
      report.say("")
      mc.show(subject, drawing)
    end
    return report.DONE
  end,
}
