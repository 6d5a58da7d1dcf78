---`mooncube compare`: how far two meshes lie from each other.
local mc = require "mooncube"

local json = require "mooncube.cli.json"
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

---@type mc.cli.Command
return {
  name = "compare",
  summary = "Measure how far two meshes lie from each other",
  operands = "A B",
  flags = {
    { name = "--align", help = "first lay A on B by a rigid motion, and show that" },
    { name = "--json", help = "print one JSON object" },
  },
  run = function(inputs, options)
    if #inputs ~= 2 then
      report.wrong_usage('compare takes two mesh files, got %d; see "mooncube compare --help"', #inputs)
    end
    system.die_on_interrupt()
    local a, b = mc.load_mesh(inputs[1]), mc.load_mesh(inputs[2])
    local facts = { a = inputs[1], b = inputs[2], unit = a.unit }
    if options.align then
      facts.matrix = mc.align(a, b):totable()
      a = a:transform(facts.matrix)
    end
    local found = mc.compare(a, b)
    facts.mean, facts.rms, facts.hausdorff = found.mean, found.rms, found.hausdorff
    facts.signed = { found.distances:min():item(), found.distances:max():item() }
    if options.json then report.say("%s", json.encode(facts)) else print_facts(facts) end
    return report.DONE
  end,
}
