-- Hands named arrays to a script of spec/support/python, and loads those that it writes. Gives nil where Python or a
-- module is missing, for which the script exits with 3.
local files = require "spec.support.files"
local mc = require "mooncube"
local process = require "spec.support.process"

return function(script, given)
  local folder, python = files.temp_dir(), os.getenv("MOONCUBE_PYTHON") or "/usr/bin/python3"
  mc.save(given, folder .. "/given.npz")
  local run = process.run({ python, "spec/support/python/" .. script, folder .. "/given.npz", folder .. "/found.npz" })
  if run.status == 3 or run.status == 127 then return nil end
  assert(run.status == 0, run.stderr)
  return mc.load(folder .. "/found.npz")
end
