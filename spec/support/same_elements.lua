-- Asserts that two arrays have one type and shape, and equal elements. NaN equals NaN.
local assert = require "luassert"

return function(expected, got)
  assert.same({ expected.dtype, expected.shape }, { got.dtype, got.shape })
  assert.is_true(expected:eq(got):logical_or(expected:isnan():logical_and(got:isnan())):all())
end
