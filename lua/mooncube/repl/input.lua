---Where lines come from: the editor on a terminal, if it was built, and else the standard input as it is.
local complete = require "mooncube.repl.complete"
local ffi = require "ffi"
local history = require "mooncube.repl.history"
local layout = require "mooncube.help.layout"
local module = require "mooncube.repl.module"
local native = require "mooncube.core.native"

local C = module.C

---@class mc.repl.Input
---@field interactive boolean
---@field read fun(prompt: string): string?, boolean? no line at the end, or with true after Ctrl-C
---@field remember fun(entry: string)

local input = {}

local MOST_CHOICES = 400

local addition ---@type string outlives the callback that hands it to C

---@param line ffi.cdata*
---@param length integer
---@param columns integer
---@return string?
local function on_tab(line, length, columns)
  local choices
  addition, choices = complete.line(ffi.string(line, length))
  if addition ~= "" or #choices < 2 then return addition end
  local listing = #choices > MOST_CHOICES and ("  %d choices"):format(#choices)
    or layout.columns(choices, columns > 0 and columns or nil)
  io.stdout:write("\n", listing, "\n")
end

---@return mc.repl.Input?
local function edited()
  local is_built = pcall(function() return C.mc_editor_open end)
  if not is_built or not C.mc_editor_open(on_tab, history.SIZE) then return nil end
  local latest
  for _, entry in ipairs(history.load()) do
    C.mc_editor_remember(entry)
    latest = entry
  end

  local source, dropped = { interactive = true }, ffi.new("bool[1]")
  function source.read(prompt)
    local line = C.mc_editor_read(prompt, dropped)
    if line ~= nil then return (ffi.string(line):gsub("\n$", "")) end
    return nil, dropped[0]
  end
  jit.off(source.read) -- compiled code may not call C that calls back
  function source.remember(entry)
    if entry == latest or not entry:find("%S") then return end
    latest = entry
    C.mc_editor_remember(entry)
    history.append(entry)
  end
  return source
end

---@param interactive boolean
---@return mc.repl.Input
local function plain(interactive)
  local source = { interactive = interactive, remember = function() end }
  function source.read(prompt)
    if interactive then io.stderr:write(prompt) end
    local line, _, code = io.stdin:read("*l")
    return line, code ~= nil and native.C.mc_is_interruption(code)
  end
  return source
end

---@return mc.repl.Input
function input.open()
  local interactive = native.C.mc_is_terminal(0)
  return interactive and native.C.mc_is_terminal(1) and edited() or plain(interactive)
end

return input
