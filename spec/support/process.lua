-- Child processes for specs. They find the module under test, because spec/preload.lua exports its paths.
local process = {}

-- The interpreter. In the sanitizer pass it is a wrapper that loads the sanitizers' runtime.
process.luajit = os.getenv("LUAJIT") or "luajit"

-- `text` as one word of a shell command.
function process.quote(text) return "'" .. tostring(text):gsub("'", [['\'']]) .. "'" end

local function as_line(command)
  if type(command) == "string" then return command end
  local words = {}
  for i, word in ipairs(command) do words[i] = process.quote(word) end
  return table.concat(words, " ")
end

local function take(path)
  local file = assert(io.open(path, "rb"))
  local text = file:read("*a")
  file:close()
  os.remove(path)
  return text
end

-- The shell's steps that enter `cwd` and set `env`.
local function preparations(options)
  local steps = {}
  if options.cwd then steps[1] = "cd " .. process.quote(options.cwd) end
  for name, value in pairs(options.env or {}) do
    steps[#steps + 1] = value and ("export %s=%s"):format(name, process.quote(value)) or "unset " .. name
  end
  return steps
end

-- Runs a shell line or a list of words, and gives { status, stdout, stderr, output }, the last being both
-- streams. Options: `env` (a value of false unsets), `cwd`, and `timeout` in seconds (then the status is 124).
function process.run(command, options)
  options = options or {}
  local steps = preparations(options)
  steps[#steps + 1] = as_line({ "timeout", "--kill-after=5", options.timeout or 300, "sh", "-c", as_line(command) })

  local stdout, stderr = os.tmpname(), os.tmpname()
  local shell = assert(io.popen(("(%s) </dev/null >%s 2>%s; echo $?"):format(table.concat(steps, " && "),
    stdout, stderr)))
  local status = tonumber(shell:read("*a"))
  shell:close()
  local result = { status = status, stdout = take(stdout), stderr = take(stderr) }
  result.output = result.stdout .. result.stderr
  return result
end

-- Starts one program in the background, with the options of `run`. Gives { output, stop }: a file of both its streams,
-- and a function that sends a signal, INT unless named, and gives the status and the rest of the output.
function process.start(command, options)
  local steps = preparations(options)
  steps[#steps + 1] = as_line({
    "sh", "-c", ("echo $$; exec timeout --foreground %d %s"):format(options.timeout or 300, as_line(command)),
  })
  local output = assert(io.popen(("exec </dev/null 2>&1; (%s); echo \" $?\""):format(table.concat(steps, " && "))))
  local id = assert(tonumber(output:read()))
  local function stop(signal)
    process.run({ "kill", "-" .. (signal or "INT"), id })
    local rest, status = output:read("*a"):match("^(.-) ?(%d*)\n?$")
    output:close()
    return tonumber(status), rest
  end
  return { output = output, stop = stop }
end

-- Like `run`, but gives the standard output, and raises if the command fails.
function process.check(command, options)
  local result = process.run(command, options)
  if result.status ~= 0 then
    error(("%s\nended with status %s:\n%s"):format(as_line(command), result.status, result.output), 2)
  end
  return result.stdout
end

-- Like `run`, for Lua source in a fresh LuaJIT.
function process.lua(source, options) return process.run({ process.luajit, "-e", source }, options) end

return process
