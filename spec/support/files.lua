-- Files and folders for specs.
local lfs = require "lfs"
local process = require "spec.support.process"

local files = {}

-- The checkout, which is where busted runs.
files.root = lfs.currentdir()

local function absolute(path) return path:sub(1, 1) == "/" and path or files.root .. "/" .. path end

function files.exists(path) return lfs.symlinkattributes(path, "mode") ~= nil end

-- The folder that holds libmooncube.so.
files.build = absolute(os.getenv("MOONCUBE_BUILD") or "build")

-- The path of `name` in the folder of outside test data (or of the folder itself), or nil if it is absent.
function files.shared(name)
  local path = absolute(os.getenv("MOONCUBE_SHARED") or "../shared") .. (name and "/" .. name or "")
  return files.exists(path) and path or nil
end

function files.read(path)
  local file = assert(io.open(path, "rb"))
  local bytes = assert(file:read("*a"))
  file:close()
  return bytes
end

-- Gives `path` back.
function files.write(path, bytes)
  local file = assert(io.open(path, "wb"))
  assert(file:write(bytes))
  assert(file:close())
  return path
end

-- The sorted names in a folder, hidden ones included.
function files.list(folder)
  local names = {}
  for name in lfs.dir(folder) do
    if name ~= "." and name ~= ".." then names[#names + 1] = name end
  end
  table.sort(names)
  return names
end

-- Removes a file, or a folder and all it holds, read-only or not.
function files.remove(path)
  process.run({ "chmod", "-R", "u+rwX", "--", path })
  process.check({ "rm", "-rf", "--", path })
end

local temp_root, temp_count = nil, 0

-- A new empty folder, removed when the run ends.
function files.temp_dir()
  temp_root = temp_root or process.check({ "mktemp", "-d", "-t", "mooncube-spec.XXXXXX" }):match("[^\n]+")
  temp_count = temp_count + 1
  local path = temp_root .. "/" .. temp_count
  assert(lfs.mkdir(path))
  return path
end

-- Writes a file of that name in a new folder, and gives its path.
function files.temp_file(name, bytes) return files.write(files.temp_dir() .. "/" .. name, bytes) end

function files.clean_up()
  if temp_root then files.remove(temp_root) end
  temp_root = nil
end

return files
