---The gradient of each row of the routine table, by name. The rules serve arrays, and a kernel's values while
---`routine.tracer` is set, so they keep to what both offer.
local decompositions = require "mooncube.gradient.matrices.decompositions"
local determinant = require "mooncube.gradient.matrices.determinant"
local doubts = require "mooncube.gradient.doubts"
local guards = require "mooncube.gradient.matrices.guards"
local products = require "mooncube.gradient.matrices.products"
local rotations = require "mooncube.gradient.matrices.rotations"
local routine = require "mooncube.matrix.routine"
local solvers = require "mooncube.gradient.matrices.solvers"

---These see to zero gradients themselves, more cheaply.
local NEEDS_NO_GUARD = { matmul = true, dot = true, length = true }

---@type table<string, mc.Rule>
local rules = {}
for _, family in ipairs({ products, determinant, solvers, decompositions, rotations }) do
  for name, rule in pairs(family) do
    rules[name] = NEEDS_NO_GUARD[name] and rule or guards.rule(rule, routine.rows[name].cores)
    if doubts.CAUSES[name] then rules[name] = doubts.in_kernels(rules[name]) end
  end
end
return rules
