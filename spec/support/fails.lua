-- Asserts that `fn(...)` raises, with `text` in its message.
local assert = require "luassert"

return function(text, fn, ...)
  local ok, message = pcall(fn, ...)
  assert.is_false(ok)
  assert.matches(text, message, 1, true)
end
