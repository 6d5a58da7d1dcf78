---`mooncube view`: a page on which to choose what `mooncube mesh` should make, or one that shows a model to others.
local Plan = require "mooncube.cli.plan"
local Progress = require "mooncube.cli.progress"
local Source = require "mooncube.cli.view.source"
local arguments = require "mooncube.cli.arguments"
local inputs = require "mooncube.cli.inputs"
local native = require "mooncube.core.native"
local page = require "mooncube.cli.view.page"
local report = require "mooncube.cli.report"
local routes = require "mooncube.cli.view.routes"
local server = require "mooncube.cli.view.server"
local settings = require "mooncube.cli.view.settings"
local system = require "mooncube.cli.system"
local values = require "mooncube.cli.values"

local HIGHEST_PORT = 65535
local LARGE_PAGE_BYTES = 20e6 -- about what mail takes

---@type mc.cli.Flag[]
local FLAGS = {
  { name = "--html", value = "FILE", help = "write one page with the model in it, and serve nothing" },
  {
    name = "--port", value = "N", expects = "a whole number from 1 to 65535",
    read = function(text) return (values.ordinal(text) or math.huge) <= HIGHEST_PORT and tonumber(text) or nil end,
    help = "the port on 127.0.0.1 (default: a free one)",
  },
  unpack(settings.FLAGS),
}

---@param path string
---@param plan mc.cli.Plan
local function check_page_path(path, plan)
  if not path:lower():find("%.html?$") then report.wrong_usage('--html must end in .html, got "%s"', path) end
  local clash = plan:claim(path, plan.items[1])
  if clash then report.wrong_usage("%s", clash) end
  system.check_writable((system.split(path)), path)
end

---@param source mc.cli.Source
---@param progress mc.cli.Progress
---@return string # the model and its checks, as the page embeds them
---@return string? warning
local function embedded_model(source, progress)
  progress:show("reading", source.item.input)
  local model = source:make(source:options_of(source:open().settings, "glb"), progress)
  progress:show("checking", source.item.input)
  local reports = model:check(function() end)
  source:close()
  return page.embed(model:packet({ name = source.item.name, reports = reports })), model.result.warning
end

---@param sources mc.cli.Source[]
---@param path string
local function write_page(sources, path)
  local progress, models = Progress.new(#sources), {}
  for position, source in ipairs(sources) do
    local succeeded, outcome, warning = pcall(embedded_model, source, progress)
    progress:advance(false)
    if not succeeded then error(report.with_input(source.item.input, report.message(outcome)), 0) end
    if warning then report.warn("%s", warning) end
    models[position] = outcome
  end
  local text = page.standalone(models)
  system.write_undisturbed(path, function() native.call("view", native.C.mc_write_whole_file, path, text, #text) end)
  report.say("%s: %.1f MB%s", path, #text / 1e6, #text > LARGE_PAGE_BYTES and " (--triangles makes it smaller)" or "")
end

---@param sources mc.cli.Source[]
---@param wanted_port integer?
local function serve(sources, wanted_port)
  server.load()
  if #sources == 1 then -- of several, the page tells which cannot be read
    local progress = Progress.new(1)
    progress:show("reading", sources[1].item.input)
    sources[1]:open()
    progress:advance(false)
  end
  local address, port = server.start(wanted_port or 0)
  report.say("%s", address)
  if os.getenv("SSH_CONNECTION") then
    report.warn("from your own machine, reach it through: ssh -L %d:127.0.0.1:%d HOST", port, port)
  end
  if system.errors_go_to_terminal() then report.warn("open that address in a browser; Ctrl-C ends this") end
  routes.serve(sources)
  server.stop()
end

---@param words string[]
---@param given table<string, any>
---@return integer status
local function run(words, given)
  if #words == 0 then report.wrong_usage('view needs an INPUT; see "mooncube view --help"') end
  for _, flag in ipairs(given.html and FLAGS or {}) do
    local is_for_serving = flag.name == "--port" or flag.name == "--on-bed" or flag.option_of == "save"
    if is_for_serving and given[arguments.key_of(flag)] then
      report.wrong_usage("%s does not go with --html, whose page has no server and no download", flag.name)
    end
  end
  local options, sources = settings.parse_given(given), {}
  system.die_on_interrupt()
  local plan = Plan.of_inputs(inputs.find(words, true, options), options)
  for position, item in ipairs(plan.items) do sources[position] = Source.new(item, plan, given) end
  if given.html then
    check_page_path(given.html, plan)
    write_page(sources, given.html)
  else
    serve(sources, given.port)
  end
  return report.DONE
end

---@type mc.cli.Command
return {
  name = "view",
  summary = "Show volumes or meshes in a browser, to choose a level and clean-ups",
  operands = "INPUT...",
  flags = FLAGS,
  run = run,
}
