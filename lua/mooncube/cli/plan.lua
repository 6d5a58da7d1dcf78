---Decides which files each input goes to, and refuses a batch whose files would clash.
local ffi = require "ffi"
local flags = require "mooncube.cli.flags"
local native = require "mooncube.core.native"
local report = require "mooncube.cli.report"
local system = require "mooncube.cli.system"

local C = native.C

---@class mc.cli.Plan
---@field items mc.cli.Item[]
---@field inputs table<string, string> by resolved path, what each file that is read is called
---@field writers table<string, mc.cli.Item> by resolved path
local Plan = {}
Plan.__index = Plan

---@param pattern string
---@param field string
---@return boolean
function Plan.holds(pattern, field) return pattern:find("{" .. field .. "}", 1, true) ~= nil end

---@param pattern string
---@param item mc.cli.Item
---@param label? string
---@return string
function Plan.path(pattern, item, label) return (pattern:gsub("{(%a+)}", { name = item.name, label = label })) end

---@param pattern string
---@return boolean # whether its format holds several meshes
function Plan.takes_scene(pattern) return C.mc_scene_check_extension(pattern) == C.MC_OK end

---@param options table<string, any>
---@param item mc.cli.Item
---@return table<string, string> # by path, the flag that names each file that is read beside the input
function Plan.side_inputs(options, item)
  local paths = {}
  for flag, pattern in flags.given(options) do
    if flag.names_input then paths[Plan.path(pattern, item)] = flag.name end
  end
  return paths
end

---@param flag string
---@param pattern string
---@param labels? boolean
local function check_fields(flag, pattern, labels)
  for field in pattern:gmatch("{(%a+)}") do
    if field ~= "name" and field ~= "label" then
      report.wrong_usage("%s may hold {name} and {label}, but not {%s}", flag, field)
    end
  end
  if Plan.holds(pattern, "label") and not labels then
    report.wrong_usage("{label} in %s needs --labels or --objects", flag)
  end
end

---@param options table<string, any>
local function check_patterns(options)
  check_fields("--output", options.output, options.in_parts)
  local is_one_file = not Plan.holds(options.output, "label")
  if options.in_parts and is_one_file and not Plan.takes_scene(options.output) then
    report.wrong_usage("with %s, --output must hold {label}, or be a .glb, .3mf or .obj file for all of them",
      options.labels and "--labels" or "--objects")
  end
  if C.mc_mesh_check_extension(options.output) ~= C.MC_OK then
    report.wrong_usage("%s", ffi.string(C.mc_last_error()))
  end
  local format = options.output:upper():match("%w*$")
  if options.ascii and (format == "GLB" or format == "3MF") then
    report.wrong_usage("%s has no --ascii form", format)
  end
  if options.color_by and format == "STL" then report.wrong_usage("STL cannot hold the colours of --color-by") end
  if not options.preview then return end
  check_fields("--preview", options.preview, options.in_parts)
  if is_one_file and Plan.holds(options.preview, "label") then
    report.wrong_usage("{label} in --preview needs {label} in --output")
  end
  if not options.preview:lower():find("%.png$") then
    report.wrong_usage('--preview must end in .png, got "%s"', options.preview)
  end
end

---@param pattern string of `--table`
local function check_table(pattern)
  check_fields("--table", pattern, true)
  if Plan.holds(pattern, "label") then report.wrong_usage("--table lists all labels, so it cannot hold {label}") end
  if not pattern:lower():find("%.csv$") then report.wrong_usage('--table must end in .csv, got "%s"', pattern) end
end

---Reserves a path for an input.
---@param path string
---@param item mc.cli.Item
---@return string? clash why it cannot be written
function Plan:claim(path, item)
  local resolved = system.resolve(path)
  local input, writer = self.inputs[resolved], self.writers[resolved]
  if input then return ('the output "%s" is %s'):format(path, input) end
  if writer and writer ~= item then
    return ('"%s" and "%s" would both write "%s"'):format(writer.input, item.input, path)
  end
  self.writers[resolved] = item
  return nil
end

---Whether a file that is there is a mesh, or a preview or table of this command's.
---@param path string
---@return boolean
function Plan:may_write(path)
  local name = path:lower()
  if name:find("%.png$") or name:find("%.csv$") then return self.writers[system.resolve(path)] ~= nil end
  return C.mc_mesh_check_extension(path) == C.MC_OK
end

---Makes the folder for `path`, unless `pattern` names one file: then a missing folder is more likely a slip.
---@param pattern string
---@param path string
function Plan.make_folder(pattern, path)
  if pattern:find("{%a+}") then system.make_folder((system.split(path))) end
end

---Fails, before any input is read, if the part of the path that all files share cannot be written.
---@param pattern string
---@param is_mesh boolean
local function check_destination(pattern, is_mesh)
  local shared = pattern:match("^(.-){%a+}")
  if is_mesh and not shared then
    native.call("mesh", C.mc_mesh_check_destination, pattern)
    return
  end
  local folder = system.split(shared and shared .. "x" or pattern)
  if shared then system.make_folder(folder) end
  system.check_writable(folder, pattern)
end

---A plan that knows every file that is read, and has no output yet.
---@param items mc.cli.Item[]
---@param options table<string, any>
---@return mc.cli.Plan
function Plan.of_inputs(items, options)
  local plan = setmetatable({ items = items, inputs = {}, writers = {} }, Plan)
  for _, item in ipairs(items) do
    for _, path in ipairs(item.data_files) do
      plan.inputs[system.resolve(path)] = ('a data file of "%s"'):format(item.input)
    end
    for path, flag in pairs(Plan.side_inputs(options, item)) do
      plan.inputs[system.resolve(path)] = "the file of " .. flag
      if not system.state_of(path) then report.wrong_usage('%s names "%s", which does not exist', flag, path) end
    end
    plan.inputs[system.resolve(item.input)] = ('the input "%s"'):format(item.input)
  end
  return plan
end

---Labels are known only once an input is read, so "{label}" stays in the paths that are claimed here.
---@param items mc.cli.Item[]
---@param options table<string, any>
---@return mc.cli.Plan
function Plan.new(items, options)
  local plan, patterns = Plan.of_inputs(items, options), { options.output, options.preview }
  patterns[#patterns + 1] = options.table
  for _, pattern in ipairs(patterns) do
    local hint = #items > 1 and not Plan.holds(pattern, "name") and "; put {name} in it" or ""
    for _, item in ipairs(plan.items) do
      local clash = plan:claim(Plan.path(pattern, item), item)
      if clash then report.wrong_usage("%s%s", clash, hint) end
    end
  end
  check_patterns(options)
  if options.table then check_table(options.table) end
  for position, pattern in ipairs(patterns) do check_destination(pattern, position == 1) end
  return plan
end

return Plan
