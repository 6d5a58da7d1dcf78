---The flags that more than one command takes.
local values = require "mooncube.cli.values"

---@type table<string, mc.cli.Flag>
return {
  index = {
    name = "--index", value = "N", read = values.ordinal, expects = "a whole number from 1",
    help = "which volume of a 4-d file (default: 1)",
  },
  series = { name = "--series", value = "SERIES", help = "which series of a DICOM folder" },
}
