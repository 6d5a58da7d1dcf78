---`mooncube check`: whether mesh files can be printed.
local mc = require "mooncube"

local Progress = require "mooncube.cli.progress"
local flags = require "mooncube.cli.flags"
local json = require "mooncube.cli.json"
local mesh_input = require "mooncube.cli.mesh_input"
local report = require "mooncube.cli.report"
local system = require "mooncube.cli.system"

local MOST_FACES = 100 -- of each fault, in JSON

---A printer takes each closed part by itself, so such parts may touch. Open ones may be patches of one surface.
---@param path string
---@param options table<string, any>
---@return mc.Mesh[] one or more
local function bodies_in(path, options)
  local parts = mesh_input.load_parts(path, options)
  if #parts == 1 then return parts end
  local bodies, patches = {}, {}
  for _, part in ipairs(parts) do
    if #part.faces > 0 then table.insert(part:is_closed() and bodies or patches, part) end
  end
  if #patches > 0 then table.insert(bodies, #patches == 1 and patches[1] or mc.merge(patches):weld()) end
  return #bodies > 0 and bodies or { mc.mesh({}, {}) }
end

---@param found mc.MeshReport
---@param name string?
---@return table<string, any>
local function as_record(found, name)
  local record, faults = { name = name }, {}
  for key, value in pairs(found) do record[key] = value end
  for kind, fault in pairs(found.faults) do
    local faces = fault.faces:slice({ 1, math.min(#fault.faces, MOST_FACES) })
    faults[kind] = { position = fault.position, faces = faces:totable() }
  end
  record.faults = next(faults) and faults or nil
  return record
end

---@param title string
---@param found mc.MeshReport
---@param indent string
local function say_report(title, found, indent)
  for line in tostring(found):gmatch("[^\n]+") do
    report.say("%s%s%s", indent, title, line)
    title = ""
  end
end

---@param path string
---@param options table<string, any>
---@param progress mc.cli.Progress
---@return boolean printable
local function check_file(path, options, progress)
  progress:show("reading", path)
  local bodies, reports, records, unsound = bodies_in(path, options), {}, {}, 0
  for position, body in ipairs(bodies) do
    progress:show("checking", #bodies > 1 and ("part %d of %d in %s"):format(position, #bodies, path) or path)
    reports[position] = body:check()
    records[position] = options.json and as_record(reports[position], body.name)
    unsound = unsound + (reports[position].printable and 0 or 1)
  end
  if options.json then
    local record = #bodies == 1 and records[1] or { printable = unsound == 0, parts = records }
    record.input = path
    report.say("%s", json.encode(record))
  elseif #bodies == 1 then
    say_report(path .. ": ", reports[1], "")
  elseif unsound == 0 then
    report.say("%s: printable: each of %d parts", path, #bodies)
  else
    report.say("%s: not printable: %d of %d parts", path, unsound, #bodies)
    for position, found in ipairs(reports) do
      local name = bodies[position].name
      if not found.printable then say_report(name and ('"%s": '):format(name) or "a part: ", found, "  ") end
    end
  end
  return unsound == 0
end

---@type mc.cli.Command
return {
  name = "check",
  summary = "Tell whether each mesh can be printed, and what is wrong where",
  operands = "MESH...",
  flags = flags.OF_CHECK,
  run = function(inputs, options)
    if #inputs == 0 then report.wrong_usage('check needs a MESH; see "mooncube check --help"') end
    system.die_on_interrupt()
    local status, progress = report.DONE, Progress.new(#inputs)
    for _, path in ipairs(inputs) do
      local succeeded, outcome = pcall(check_file, path, options, progress)
      progress:advance()
      if not succeeded then
        local cause = report.with_input(path, report.cause(outcome))
        if options.json then report.say("%s", json.encode({ input = path, printable = false, error = cause })) end
        report.warn("%s", cause)
      end
      if not (succeeded and outcome) then status = report.FAILED end
    end
    return status
  end,
}
