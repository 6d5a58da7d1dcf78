---`mooncube repl`.
local report = require "mooncube.cli.report"

---@type mc.cli.Command
return {
  name = "repl",
  summary = "Type Lua with mc loaded, and see the results",
  operands = "",
  flags = {},
  run = function(operands)
    if #operands > 0 then report.wrong_usage('repl takes no file; for a script use "mooncube run"') end
    return require("mooncube.cli.session").run()
  end,
}
