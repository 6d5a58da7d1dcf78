---Waiting in Tarantool: the fiber sleeps on the job's descriptor, and the others run.
local tarantool = {}

---@return boolean
function tarantool.can_yield() return rawget(_G, "_TARANTOOL") ~= nil end

---@param seconds number at most
---@param _ number the seconds waited so far
---@param descriptor fun(): integer
function tarantool.pause(seconds, _, descriptor) require("socket").iowait(descriptor(), "R", seconds) end

return tarantool
