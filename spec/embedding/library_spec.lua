-- What the library shows to a host's linker, and how it takes being unloaded.
local files = require "spec.support.files"
local process = require "spec.support.process"
local states = require "spec.support.hosts.states"

local function exports_of(name)
  local names = {}
  for symbol in process.check({ "nm", "--dynamic", "--defined-only", files.build .. "/" .. name }):gmatch("(%S+)\n") do
    if not symbol:find("^__odr_asan") then names[symbol] = true end
  end
  return names
end

describe("the exports #nosanitize", function()
  it("of the library are the functions that its headers declare", function()
    local declared = {}
    local text = process.check("cc -E -P -I plugin/include plugin/include/mooncube_private.h")
    for name in text:gmatch('visibility%("default"%)%)%)[^(;]-([%w_]+)%(') do declared[name] = true end
    assert.is_true(declared.mc_marching_cubes)
    assert.same(declared, exports_of("libmooncube.so"))
  end)

  for _, name in ipairs(files.list(files.build)) do
    if name:find("^libmooncube.*%.so$") then
      it("of " .. name .. " all start with mc_", function()
        local names = exports_of(name)
        assert.is_string(next(names))
        for symbol in pairs(names) do assert.matches("^mc_", symbol) end
      end)
    end
  end
end)

it("keeps every function, constant and layout that has been released #nosanitize", function()
  local current, released = "\n" .. process.check({ process.luajit, "tools/public_api.lua" }), 0
  for fact in io.lines("spec/embedding/released_api.txt") do
    assert.truthy(current:find("\n" .. fact .. "\n", 1, true), "no longer true: " .. fact)
    released = released + 1
  end
  assert.is_true(released > 100)
end)

it("gives a C program meshes, trees and distance fields", function()
  local program = files.build .. "/spec/native/queries_from_c"
  if not files.exists(program) then return pending("needs a build with MOONCUBE_TESTS") end
  local cube, path = require("spec.support.solids").cube("cpu"), files.temp_dir() .. "/cube.ply"
  cube.unit = "cm"
  cube:save(path)
  assert.equal("PLY in cm\nclosest 2 0.125\nindex 11 9\nray 1 0.0625\nwinding 0 1\nsigned 2 -0.125\n"
    .. "field 0.5 0.25 -0.25 -0.25\nthe tree is NULL, or has been released\n", process.check({ program, path }))
end)

describe("a host that does not link the library", function()
  if not states.built then
    pending("needs LuaJIT's headers and a build with MOONCUBE_TESTS")
    return
  end

  local function run(source, rounds)
    local folder = files.temp_dir()
    return states.check(files.write(folder .. "/script.lua", source), { rounds = rounds, argument = folder })
  end

  it("loads it again in each new state, with no memory, thread or descriptor left from the last", function()
    local output = run([[
      local _, round, folder = ...
      local mc, C = require "mooncube", require("mooncube.core.native").C
      io.write(C.mc_native_bytes(), " ", #mc.glob("/proc/self/fd/*"), " ", #mc.glob("/proc/self/task/*"), "\n")
      for name, work in pairs(require "spec.support.workloads") do
        if name ~= "jobs" then work(round, folder) end -- how many of their threads start is a matter of timing
      end
      LEFT_OPEN = { mc.ones(1e5):eval() + 1, mc.wrap(require("ffi").new("float[4]"), 4) }
    ]], 3)
    local first, second, third = output:match("(.-)\n(.-)\n(.-)\n")
    assert.equal(first:match("^%d+ %d+"), second:match("^%d+ %d+"))
    assert.equal(second, third)
  end)

  it("can close it straight after work on its threads, and open it again", function()
    assert.equal("true true true ", run([[
      local ffi = require "ffi"
      ffi.cdef "void *dlopen(char const *, int), *dlsym(void *, char const *); int dlclose(void *), usleep(int);"
      local library = ffi.C.dlopen(package.searchpath("libmooncube", package.cpath), 2)
      local function find(name, signature) return ffi.cast(signature, ffi.C.dlsym(library, name)) end
      local array, FLOAT64 = ffi.new("void *[1]"), 11
      local linspace = find("mc_linspace", "int (*)(double, double, int64_t, int, int, void *)")
      local status = linspace(0, 1, 1e6, FLOAT64, 0, array)
      find("mc_array_release", "void (*)(void *)")(array)
      io.write(tostring(status == 0 and ffi.C.dlclose(library) == 0), " ")
      ffi.C.usleep(5000)
    ]], 3))
  end)

  it("may pass a light userdata to from_dlpack again, once the tensor at that address has been deleted", function()
    assert.equal("1 2 ", run([[
      local ffi, mc = require "ffi", require "mooncube"
      local address = select(4, ...)
      for value = 1, 2 do
        ffi.copy(address, mc.full(3, value):to_dlpack(), 64) -- its deleter frees the original
        local a = mc.from_dlpack(address)
        assert(not pcall(mc.from_dlpack, address))
        io.write(a[3], " ")
        a:free()
        mc.release_memory()
      end
    ]], 1))
  end)

  it("has its DLPack tensors deleted by lua_close", function()
    assert.equal("0 0 ", run([[
      local mc = require "mooncube"
      io.write(mc.stats().live_bytes, " ")
      KEPT = mc.from_dlpack(mc.ones(1000):to_dlpack())
    ]], 2))
  end)
end)
