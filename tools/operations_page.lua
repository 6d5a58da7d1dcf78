---Prints docs/reference/operations.md from the library's table of operations.
---usage: tools/lua tools/operations_page.lua > docs/reference/operations.md
local ffi = require "ffi"
local mc = require "mooncube"
local C = require("mooncube.core.native").C

local SHOWN_TYPES = { "bool", "int16", "float32" }

---@param name string
---@param arity integer
---@param dtype string
---@return string
local function result_type(name, arity, dtype)
  local a = mc.zeros({ 1 }, { dtype = dtype, device = "cpu" })
  local accepted, result = pcall(mc[name], unpack({ a, a, a }, 1, arity))
  return accepted and (result --[[@as mc.Array]]).dtype or "error"
end

print([[
# Elementwise operations

<!-- Generated: tools/lua tools/operations_page.lua > docs/reference/operations.md -->

Each is `mc.f(a, ...)` and `a:f(...)`, and takes arrays and plain numbers. The last three columns give the result's
type for operands of one type; [Arrays](arrays.md#types) has the rules for mixed types.

| Function | Value | ]] .. table.concat(SHOWN_TYPES, " | ") .. " |\n| --- | --- | --- | --- | --- |")

local op = 0
while C.mc_op_describe(op) ~= nil do
  local info = C.mc_op_describe(op)
  local name = ffi.string(info.name)
  local cells = { ("`%s(%s)`"):format(name, ffi.string(info.parameters)), ffi.string(info.summary) }
  for _, dtype in ipairs(SHOWN_TYPES) do table.insert(cells, result_type(name, info.arity, dtype)) end
  print("| " .. table.concat(cells, " | ") .. " |")
  op = op + 1
end
