local files = require "spec.support.files"
local process = require "spec.support.process"

local SCRIPT = [[
local mc = require "mooncube"
local kernels = require "spec.support.kernels"
for name in os.getenv("MODULES"):gmatch("%S+") do require(name) end
for seed = 101, 104 do kernels.compare(mc, seed, "cpu", { bodies = 3 }) end

local out = mc.zeros({ 2 })
local stripped = loadstring(string.dump(function(module, a, step)
  for i = 1, #a do a[i] = module.sqrt(i * step) end
end, true))
mc.kernel(stripped):launch({ 1 }, mc, out, 2)
print(out[2])
print(select(2, pcall(function() mc.kernel(function(a) a[3] = 1 end):launch({ 1 }, out) end)))
os.exit(0)
]]

-- Every module but the script that the command line runs.
local function modules()
  local names = {}
  for path in process.check("find mooncube -name '*.lua'", { cwd = files.root .. "/lua" }):gmatch("(%S+)%.lua") do
    if path ~= "mooncube/cli/main" then names[#names + 1] = path:gsub("/init$", ""):gsub("/", ".") end
  end
  return table.concat(names, " ")
end

describe("kernels on other hosts #nosanitize", function()
  for host, program in pairs({ Tarantool = "tarantool", ["OpenResty's LuaJIT"] = "luajit" }) do
    local launcher = ("%s/.tools/hosts/bin/%s"):format(files.root, program)
    if files.exists(launcher) then
      it("load, give the bits of plain Lua and name their lines under " .. host, function()
        local script = files.write(files.temp_dir() .. "/script.lua", SCRIPT)
        local output = process.check({ launcher, script }, { env = { MODULES = modules() } })
        assert.matches("^2\n.*script%.lua:12: index 3 is out of range", output)
      end)
    else
      pending(host .. " is not there; tools/hosts fetches it")
    end
  end
end)
