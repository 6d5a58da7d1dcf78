---The derivatives in the operation table, for arrays and for a kernel's values alike.
local ffi = require "ffi"
local native = require "mooncube.core.native"

local C = native.C

---@class mc.Algebra
---@field apply fun(name: string, ...: any): any an operation, on values and Lua numbers
---@field is_bool fun(value: any): boolean

---@param algebra mc.Algebra
---@return table names what the derivatives' text may use
local function environment(algebra)
  local names = { pi = math.pi }
  function names.where(condition, a, b)
    if type(condition) == "boolean" then return condition and a or b end
    return algebra.apply("where", condition, a, b)
  end
  function names.pow(a, b) return rawequal(b, 1) and a or algebra.apply("pow", a, b) end
  return setmetatable(names, {
    __index = function(_, name)
      return function(...) return algebra.apply(name, ...) end
    end,
  })
end

---@param name string
---@param names table
---@return function
local function compile(name, names)
  local code = ffi.new("mc_op_code") --[[@as any]]
  native.check("grad", C.mc_op_get_code(C.mc_op_find(name), code))
  local text = ffi.string(code.derivatives)
  return assert(load("local a, b, c, y = ... " .. (text:find("return") and "" or "return ") .. text, name, "t", names))
end

---@param algebra mc.Algebra
---@return fun(name: string, g: any, x: any[], y: any, wanted: table<integer, true>): table<integer, any>
return function(algebra)
  local names, compiled = environment(algebra), {}

  local function chain(g, slope)
    if not slope or rawequal(slope, 0) then return nil end
    if rawequal(slope, true) or rawequal(slope, 1) then return g end
    if rawequal(slope, -1) then return algebra.apply("neg", g) end
    if type(slope) ~= "number" and algebra.is_bool(slope) then return algebra.apply("where", slope, g, 0) end
    return algebra.apply("mul_or_zero", g, slope)
  end

  return function(name, g, x, y, wanted)
    compiled[name] = compiled[name] or compile(name, names)
    local slopes, gradients = { compiled[name](x[1], x[2], x[3], y) }, {}
    for n = 1, #x do gradients[n] = wanted[n] and chain(g, slopes[n]) or nil end
    return gradients
  end
end
