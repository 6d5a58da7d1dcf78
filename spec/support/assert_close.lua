-- Asserts that two arrays have one shape, and agree to `tolerance` times the largest expected magnitude.
local assert = require "luassert"

return function(expected, got, tolerance, what)
  assert.same(expected.shape, got.shape, what)
  if expected.size == 0 then return end
  expected, got = expected:to("cpu"):astype("float64"), got:to("cpu")
  local found, allowed = (got - expected):abs():max():item(), tolerance * expected:abs():max():item()
  assert(found <= allowed, ("%s is off by %g, where %g is allowed"):format(what or "the array", found, allowed))
end
