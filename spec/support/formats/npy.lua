-- Writes NPY files for specs.
local nifti = require "spec.support.formats.nifti"

-- The bytes before the elements.
return function(descr, shape, fortran)
  local text = ("{'descr': '%s', 'fortran_order': %s, 'shape': (%s,), }"):format(descr, fortran and "True" or "False",
    table.concat(shape, ", "))
  text = text .. (" "):rep(-(#text + 11) % 64) .. "\n"
  return "\x93NUMPY\1\0" .. nifti.pack("uint16_t", { #text }) .. text
end
