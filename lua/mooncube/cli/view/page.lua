---The files of the viewer's page, to serve or to fold into one.
local ffi = require "ffi"
local system = require "mooncube.cli.system"

---@class mc.cli.PageFile
---@field text string
---@field type string

local page = {}

local FOLDER = debug.getinfo(1, "S").source:match("^@(.*)%.lua$")
local TYPES = { html = "text/html", css = "text/css", js = "text/javascript" }
local STANDALONE_POLICY = "default-src 'none'; script-src data:; style-src data:; img-src data:; base-uri 'none'"

---@return table<string, mc.cli.PageFile> by route
function page.files()
  local files = {}
  for _, path in ipairs(system.list(FOLDER)) do
    local name, type = select(2, system.split(path)), TYPES[path:match("%w*$")]
    local file = type and assert(io.open(path, "rb"))
    if file then
      files[name == "index.html" and "" or name] = { text = file:read("*a"), type = type .. ";charset=utf-8" }
      file:close()
    end
  end
  return files[""] and files or error(('the files of the page are missing from "%s"'):format(FOLDER), 0)
end

local DIGITS = ffi.new("uint8_t[65]", "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/")

---@param bytes any with two zeros after them
---@param size integer
---@return string
local function base64(bytes, size)
  local groups, padding = math.ceil(size / 3), -size % 3
  local text = ffi.new("uint8_t[?]", 4 * groups)
  for group = 0, groups - 1 do
    local bits = bytes[3 * group] * 65536 + bytes[3 * group + 1] * 256 + bytes[3 * group + 2]
    for place = 0, 3 do text[4 * group + place] = DIGITS[bit.band(bit.rshift(bits, 18 - 6 * place), 63)] end
  end
  return ffi.string(text, 4 * groups - padding) .. ("="):rep(padding)
end

---Names are inside the packet, so no markup can come of them.
---@param packet mc.cli.Packet
---@return string element
function page.embed(packet)
  local bytes = ffi.new("uint8_t[?]", packet.size + 2)
  packet:write(bytes)
  return '<script type="text/plain" class="model">' .. base64(bytes, packet.size) .. "</script>\n"
end

---@param files table<string, mc.cli.PageFile>
---@param name string
---@return string # a URL that holds the file, and those that it imports
local function data_url(files, name)
  local text = files[name].text:gsub('from "%./([%w_]+%.js)"', function(imported)
    return 'from "' .. data_url(files, imported) .. '"'
  end)
  return "data:" .. files[name].type .. ";base64," .. base64(ffi.new("uint8_t[?]", #text + 2, text .. "\0"), #text)
end

---@param models string[] from `page.embed`
---@return string
function page.standalone(models)
  local files = page.files()
  local before, after = files[""].text:gsub('"([%w_]+%.%a+)"', {
    ["style.css"] = '"' .. data_url(files, "style.css") .. '"',
    ["live.js"] = '"' .. data_url(files, "standalone.js") .. '"',
  }):gsub("<title>", '<meta http-equiv="Content-Security-Policy" content="' .. STANDALONE_POLICY .. '">\n%0')
    :gsub("<body", '%0 class="standalone"'):match("^(.*)(</body>.*)$")
  return before .. table.concat(models) .. after
end

return page
