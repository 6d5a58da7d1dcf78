---`mc.help`. What it needs loads on first use.
local api = {}

---Prints the signature, description and options of a function, or with no argument lists them all. It returns
---nothing, so that it reads the same in every REPL.
---@param subject? any a name such as "sum" or "mesh:save", a function, or an array, a volume, a mesh or a kernel
function api.help(subject) print(require("mooncube.help.pages").text(subject)) end

return { api = api }
