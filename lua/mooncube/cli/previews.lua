---The pictures of `info` and `compare`.
local mc = require "mooncube"

local report = require "mooncube.cli.report"
local system = require "mooncube.cli.system"

local previews = {}

---Refuses a path before the work is done.
---@param path string?
---@param inputs string[]
function previews.check_path(path, inputs)
  if not path then return end
  if not path:lower():find("%.png$") then report.wrong_usage('--preview must end in .png, got "%s"', path) end
  local written = system.resolve(path)
  local folder = system.split(written)
  for _, input in ipairs(inputs) do
    local read = system.resolve(input)
    if written == read then report.wrong_usage('--preview would replace the input "%s"', input) end
    local described, facts = pcall(function() return folder == read and mc.info(input) end)
    if described and facts and facts.format == "PNG" then
      report.wrong_usage('--preview would put "%s" among the slices of "%s"', path, input)
    end
  end
  system.check_writable(folder, path)
end

---@param subject mc.Mesh|mc.Mesh[]|mc.Volume
---@param path string?
---@param options table as `render` takes them
---@param progress mc.cli.Progress
function previews.save(subject, path, options, progress)
  if not path then return end
  progress:show("drawing", path)
  system.write_undisturbed(path, function() mc.render(subject, path, options) end)
end

return previews
