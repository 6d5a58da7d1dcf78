---For a function that only picks between others, the one whose comment describes it.
---@type table<function, function>
local described_by = {}

return described_by
