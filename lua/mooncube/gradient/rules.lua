---Loads every rule. Each adds itself to `native.when_tracked`, so no operation needs to know of its gradient.
require "mooncube.gradient.rules.elementwise"
require "mooncube.gradient.rules.fourier"
require "mooncube.gradient.rules.iterative"
require "mooncube.gradient.rules.least_squares"
require "mooncube.gradient.rules.meshes"
require "mooncube.gradient.rules.moves"
require "mooncube.gradient.rules.network"
require "mooncube.gradient.rules.noise"
require "mooncube.gradient.rules.reductions"
require "mooncube.gradient.rules.routines"
require "mooncube.gradient.rules.running"
require "mooncube.gradient.rules.signals"
require "mooncube.gradient.rules.signs"
require "mooncube.gradient.rules.sparse"
require "mooncube.gradient.rules.surface"
require "mooncube.gradient.rules.tree"
require "mooncube.gradient.rules.volume"

local launch = require "mooncube.kernel.launch"
local native = require "mooncube.core.native"

---This one needs the kernel compiler, which would add a third to the time that every program takes to start.
native.when_tracked[launch.run] = function(...) return require("mooncube.gradient.rules.kernel")(...) end

return {}
