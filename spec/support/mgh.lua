-- The header of an MGH file, int16 unless told otherwise. `given` holds a `shape` of four axes, and perhaps `type`,
-- `version` and `place`: the spacing, the direction of each axis, and the centre.
local pack = require("spec.support.formats.nifti").pack

return function(given)
  local header = pack("int32_t", { given.version or 1, unpack(given.shape) }, true)
    .. pack("int32_t", { given.type or 4, 0 }, true) .. pack("int16_t", { given.place and 1 or 0 }, true)
    .. pack("float", given.place or {}, true)
  return header .. ("\0"):rep(284 - #header)
end
