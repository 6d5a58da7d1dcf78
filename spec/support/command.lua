-- Drives the real `mooncube` command.
local dkjson = require "dkjson"
local files = require "spec.support.files"
local process = require "spec.support.process"

local command = { program = process.quote(files.root .. "/bin/mooncube") }

-- `words` is shell text.
function command.run(folder, words, env)
  return process.run(command.program .. " " .. words, { cwd = folder, env = env, timeout = 60 })
end

-- The value on each line, by an independent parser.
function command.records(text)
  local records = {}
  for line in text:gmatch("([^\n]*)\n") do
    local value, stop, problem = dkjson.decode(line)
    assert(value and stop == #line + 1, problem or line)
    records[#records + 1] = value
  end
  return records
end

return command
