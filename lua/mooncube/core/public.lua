---The table that `require "mooncube"` gives, which init.lua fills. The kernel compiler and help load later, and find
---functions in it by name.
---@class mooncube
---@field [string] any
local mc = {}

return mc
