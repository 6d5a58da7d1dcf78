---Checks that includes, calls and requires run down the layers, and that no files call each other in a circle.
---Usage: luajit tools/layers.lua, in the checkout, with the paths of the sources on standard input, a line each.

---From the lowest up. A file may use its own folder and those on earlier lines, but no other on its own line.
local LAYERS = {
  { "kernels/common/", "plugin/include/" },
  { "kernels/cpu/", "kernels/cuda/" },
  { "plugin/core/" },
  { "plugin/io/", "plugin/jit/" },
  { "plugin/array/" },
  { "plugin/indexing/", "plugin/kernel/" },
  { "plugin/ordering/" },
  { "plugin/linalg/", "plugin/network/", "plugin/volume/" },
  { "plugin/fourier/", "plugin/sparse/", "plugin/surface/", "plugin/shape/" },
  { "plugin/spatial/" },
  { "plugin/mesh/" },
  { "plugin/labels/", "plugin/picture/" },
  { "plugin/formats/" },
  { "plugin/formats/volume/common/" },
  { "plugin/formats/volume/" },
  { "plugin/cpu/", "plugin/cuda/" },
  { "plugin/jobs/" },
  { "plugin/stream/" },
  { "plugin/mpi/", "plugin/command/", "plugin/repl/", "plugin/view/" },

  { "lua/mooncube/host/" },
  { "lua/mooncube/core/" },
  { "lua/mooncube/array/" },
  { "lua/mooncube/matrix/" },
  { "lua/mooncube/sparse/", "lua/mooncube/volume/" },
  { "lua/mooncube/mesh/", "lua/mooncube/shape/" },
  { "lua/mooncube/surface/", "lua/mooncube/picture/" },
  { "lua/mooncube/spatial/" },
  { "lua/mooncube/io/" },
  { "lua/mooncube/kernel/" },
  { "lua/mooncube/gradient/" },
  { "lua/mooncube/help/" },
  { "lua/mooncube/init.lua" },
  { "lua/mooncube/repl/" },
  { "lua/mooncube/cli/" },
}

local problems = {}

---@param format string
---@param ... any
local function complain(format, ...) problems[#problems + 1] = format:format(...) end

---Within kernels/, a topic's folders keep the order that it has in plugin/.
local topic_heights = {}
for height, layer in ipairs(LAYERS) do
  for _, folder in ipairs(layer) do topic_heights[folder:match("^plugin/(.*)") or ""] = height end
end

local paths, texts, folders, heights = {}, {}, {}, {}
for path in io.lines() do
  local file = assert(io.open(path))
  paths[#paths + 1], texts[path] = path, file:read("*a")
  file:close()
  for height, layer in ipairs(LAYERS) do
    for _, folder in ipairs(layer) do
      local is_nearest = path:sub(1, #folder) == folder and #folder > #(folders[path] or "")
      if is_nearest then folders[path], heights[path] = folder, height end
    end
  end
  if not folders[path] then complain("%s is in no layer", path) end
end
table.sort(paths)

local uses = {} ---@type table<string, table<string, string>> by file, why it needs each other file

---@param path string
---@param other string
---@param reason string
local function check_direction(path, other, reason)
  local topic, other_topic = path:match("^kernels/%w+/(%w+/)"), other:match("^kernels/%w+/(%w+/)")
  if topic and other_topic and topic ~= other_topic and topic_heights[other_topic] >= topic_heights[topic] then
    complain("%s %s, whose topic is not below its own", path, reason)
  end
  if not (folders[path] and folders[other]) or folders[path] == folders[other] then return end
  if heights[other] >= heights[path] then complain("%s %s, which is not below it in %s", path, reason, other) end
end

---@param path string
---@param other string
---@param reason string
local function note_use(path, other, reason)
  if path == other or uses[path][other] then return end
  uses[path][other] = reason
  check_direction(path, other, reason)
end

---@param text string
---@return string
local function c_code(text) return (text:gsub("/%*.-%*/", " "):gsub("//[^\n]*", ""):gsub('"[^"\n]*"', '""')) end

---A topic owns its devices' tables, which it declares and the back ends only fill.
---@return table<string, string> owners by the name of each function or variable that other files can see
local function find_owners()
  local owners, tables = {}, {}
  for _, path in ipairs(paths) do
    local code = not path:find("%.lua$") and "\n" .. c_code(texts[path]) or ""
    for topic in code:gmatch("\nMC_DEVICE_TABLES%((%w+)%)") do
      tables["mc_cpu_" .. topic], tables["mc_cuda_" .. topic] = path, path
    end
    for start, after in (path:find("%.cp?p?$") and code or ""):gmatch("\n([%a_][^\n(=;{]*)([(=;])") do
      local name = start:gsub("%b[]", ""):match("(mc_[%w_]+)%s*$")
      local is_own = name and not (start:find("^static") or start:find("^typedef") or start:find("^extern "))
      if is_own and (after == "(" or start:find("%s")) then owners[name] = path end
    end
  end
  for name, path in pairs(tables) do owners[name] = path end
  return owners
end

---Looks where the compiler does: beside the file, then in the build's include folders.
---@param path string
---@param name string
---@return string? header nil for one of the system or of a library
local function find_header(path, name)
  for _, folder in ipairs({ path:match(".*/"), "plugin/include/", "plugin/", "" }) do
    local header = (folder .. name):gsub("/%./", "/")
    for _ in name:gmatch("%.%./") do header = header:gsub("[^/]+/%.%./", "", 1) end
    if texts[header] then return header end
  end
end

---@param path string
---@param owners table<string, string>
local function read_c(path, owners)
  for name in texts[path]:gmatch('#%s*include%s*["<]([^">]+)') do
    local header = find_header(path, name)
    if header then note_use(path, header, "includes " .. name) end
  end
  if path:find("^plugin/include/") then return end -- the library's interface declares functions of every layer
  for name in c_code(texts[path]):gmatch("mc_[%w_]+") do
    -- A header may declare what any file of its folder defines, which makes no circle.
    local note = path:find("%.h$") and check_direction or note_use
    if owners[name] then note(path, owners[name], "uses " .. name) end
  end
end

---A `require` inside a function counts too, so none can hide a circle.
---@param path string
local function read_lua(path)
  local code = texts[path]:gsub("%-%-[^\n]*", "")
  for name, after in code:gmatch([=[require%s*[(,]?%s*["'](mooncube[^"']*)["']%s*(%.?)]=]) do
    local stem = "lua/" .. name:gsub("%.", "/")
    local module = texts[stem .. ".lua"] and stem .. ".lua" or texts[stem .. "/init.lua"] and stem .. "/init.lua"
    if module then
      note_use(path, module, "requires " .. name)
    else
      complain("%s requires %s, which %s", path, name, after == "." and "must be written out" or "does not exist")
    end
  end
end

local owners = find_owners()
for _, path in ipairs(paths) do
  uses[path] = {}
  if path:find("%.lua$") then read_lua(path) else read_c(path, owners) end
end

local place_on_trail, finished = {}, {}

---@param path string
---@param trail string[]
local function find_circles(path, trail)
  if finished[path] then return end
  if place_on_trail[path] then
    complain("a circle: %s", table.concat(trail, "; ", place_on_trail[path]))
    return
  end
  place_on_trail[path] = #trail + 1
  for _, other in ipairs(paths) do
    if uses[path][other] then
      trail[#trail + 1] = path .. " " .. uses[path][other]
      find_circles(other, trail)
      trail[#trail] = nil
    end
  end
  finished[path] = true
end
for _, path in ipairs(paths) do find_circles(path, {}) end

for _, problem in ipairs(problems) do print(problem) end
os.exit(#problems == 0 and 0 or 1)
