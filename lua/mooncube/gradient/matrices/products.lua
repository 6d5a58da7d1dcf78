---Gradients of products and lengths.
local algebra = require "mooncube.gradient.matrices.algebra"
local guards = require "mooncube.gradient.matrices.guards"

---@type table<string, mc.Rule>
local rules = {}

function rules.matmul(g, x, _, wanted)
  local a, b = x[1], x[2]
  return { wanted[1] and guards.times_transpose(g[1], b, a), wanted[2] and guards.transpose_times(a, g[1], b) }
end

function rules.dot(g, x, _, wanted)
  local each = g[1]:unsqueeze(-1)
  return { wanted[1] and each:mul_or_zero(x[2]), wanted[2] and each:mul_or_zero(x[1]) }
end

function rules.cross(g, x, _, wanted) return { wanted[1] and x[2]:cross(g[1]), wanted[2] and g[1]:cross(x[1]) } end

function rules.length(g, x) return { g[1]:unsqueeze(-1):mul_or_zero(x[1]:normalize()) } end

function rules.normalize(g, x, y) return { algebra.through_direction(g[1], x[1], y[1]) } end

return rules
