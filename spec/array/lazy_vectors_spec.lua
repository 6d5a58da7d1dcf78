-- Vectors that are stacked from the coordinates of a grid, against the same vectors stored.
local devices = require "spec.support.devices"
local gradients = require "spec.support.gradients"
local mc = require "mooncube"
local same_elements = require "spec.support.same_elements"

local SIDE = 40
local CENTRE, TURN = { 0.3, -0.2, 0.1 }, { 0.1, -0.7, 0.3, 0.9 }
local MOTION = { { 0.9, 0.2, 0, -1 }, { -0.1, 1.1, 0.3, -2 }, { 0.2, 0, 0.7, -1.5 }, { 0, 0, 0, 1 } }
local MATRIX = { { 0.9, 0.2, 0.4 }, { -0.1, 1.1, 0.3 }, { 0.2, 0.6, 0.7 } }

local function component(p, n) return p:slice({}, {}, {}, n) end

local FORMULAS = {
  components = function(p)
    local q = (p - CENTRE):abs() * 2
    return component(q, 1) * component(q, 2) - component(q:flip(-1), 1) + component(p, 3)
  end,
  length = function(p) return mc.length(p - CENTRE) + p:slice({}, {}, {}, { 1, 2 }):length() end,
  dot = function(p) return mc.dot(p, p * 3) + mc.dot(CENTRE, p) end,
  cross = function(p) return mc.cross(p, CENTRE):cross(p):dot({ 1, 2, 3 }) end,
  normalize = function(p) return p:normalize():dot(CENTRE) end,
  products = function(p) return mc.matvec(MATRIX, p):dot(mc.vecmat(p, MATRIX)) end,
  transforms = function(p) return mc.transform_point(MOTION, p):dot(mc.transform_vector(MOTION, p)) end,
  rotation = function(p) return mc.quat.rotate(TURN, p):dot(CENTRE) end,
  restacked = function(p)
    local q = mc.stack({ component(p, 2), p:length() }, -1)
    return (p / (1 + q:length()):unsqueeze(-1)):dot(p)
  end,
}

devices.each(function(device)
  local function stacked(line)
    local x, y = line:reshape({ #line, 1, 1 }), line:reshape({ #line, 1 })
    return mc.stack({ x, y, line }, -1)
  end
  local function line_of(dtype) return mc.linspace(-1, 1, SIDE, { dtype = dtype, device = device }):eval() end

  describe("a lazy stack", function()
    for name, formula in pairs(FORMULAS) do
      it("stores nothing, and gives the stored bits: " .. name, function()
        for _, dtype in ipairs({ "float32", "float64" }) do
          local line = line_of(dtype)
          collectgarbage()
          local before = mc.stats({ reset_peak = true }).live_bytes
          local field = formula(stacked(line))
          field:max()
          assert.is_true(mc.stats().peak_bytes - before < SIDE ^ 3)
          same_elements(formula(stacked(line):eval()), field)
        end
      end)
    end

    it("is stored as a whole, in one pass on the CPU, or below a stencil", function()
      local line = line_of("float32")
      local stored = mc.matvec(MATRIX, stacked(line):eval()):normalize()
      local lazy, launches = mc.matvec(MATRIX, stacked(line)):normalize(), mc.stats().launches
      lazy:eval()
      -- A GPU does not split a stored vector into its components, so it stores what they share first.
      if device == "cpu" then assert.equal(launches + 1, mc.stats().launches) end
      same_elements(stored, lazy)
      local function rise(p) return component(p:slice({ 2, -1 }), 2) - component(p:slice({ 1, -2 }), 3) end
      same_elements(rise(stored), rise(mc.matvec(MATRIX, stacked(line)):normalize()))
    end)

    it("has the stored lengths and directions at every scale", function()
      for dtype, reach in pairs({ float32 = 38, float64 = 308 }) do
        local values = { 0, math.huge, 0 / 0, -1.7 * 10 ^ -reach / 1e5 }
        for step = -18, 18 do values[#values + 1] = 1.37 * 10 ^ (reach * step / 18) end
        local line = mc.array(values, { dtype = dtype, device = device })
        same_elements(stacked(line):eval():length(), stacked(line):length())
        local stored, lazy, least = stacked(line):eval():normalize(), stacked(line):normalize(), 10 ^ (2 - reach)
        same_elements(stored:abs():lt(least):where(0, stored), lazy:abs():lt(least):where(0, lazy))
      end
    end)

    it("gives each piece of every type, along any axis", function()
      for _, dtype in ipairs({ "bool", "uint8", "int64", "float16" }) do
        local line = (line_of("float64") + 1):mul(9):floor():astype(dtype):eval()
        local pieces = { line:reshape({ SIDE, 1, 1 }), line:reshape({ SIDE, 1 }), line }
        for _, axis in ipairs({ 1, 3, 4 }) do
          local ranges = { {}, {}, {}, {} }
          for n, piece in ipairs(pieces) do
            ranges[axis] = n
            local expected = piece:broadcast({ SIDE, SIDE, SIDE })
            same_elements(expected, mc.stack(pieces, axis):slice(unpack(ranges)))
            same_elements(expected, mc.stack(pieces, axis):eval():slice(unpack(ranges)))
          end
        end
      end
    end)

    it("has gradients", function()
      local line = mc.linspace(-1, 1, 16, { device = device })
      gradients.check(function(centre, turn)
        return mc.quat.rotate(turn, stacked(line) - centre):cross(CENTRE):length()
      end, mc.array(CENTRE, { device = device }), mc.array(TURN, { device = device }))
    end)
  end)
end)
