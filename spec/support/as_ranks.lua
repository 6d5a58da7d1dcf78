-- Runs `work(share, merge)` for each share as a coroutine, which yields where a process would wait for the others.
local mc = require "mooncube"

-- Gives each share's result.
return function(shares, work)
  local ranks, merged = {}, nil
  for share = 1, shares do
    ranks[share] = coroutine.wrap(function() return "done", work(share, coroutine.yield) end)
  end
  while true do
    local given, how = {}, nil
    for share, resume in ipairs(ranks) do how, given[share] = resume(merged) end
    if how == "done" then return given end
    merged = mc[how](mc.array(given, { device = "cpu" }), 1):totable()
  end
end
