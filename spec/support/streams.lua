-- What the specs of streaming share.
local files = require "spec.support.files"
local mc = require "mooncube"

local streams = {}

-- Blobs with some noise, as float32 with x the fastest axis, in a frame and on a grid that is turned and mirrored.
function streams.scan(shape, seed)
  local blobs = mc.sample(function(z, y, x) return mc.sin(x) * mc.cos(y) + mc.sin(y + z) end, {
    shape = { shape[3], shape[2], shape[1] }, min = 0, max = 9, dtype = "float32", device = "cpu",
  }).data
  local noise = mc.random.uniform(blobs.shape, { seed = seed or 1, dtype = "float32", device = "cpu" })
  local affine = { { -0.7, 0.1, 0, 31.3 }, { 0.2, 0.9, 0.1, -7.1 }, { 0, -0.3, 1.3, 100.7 }, { 0, 0, 0, 1 } }
  local scan = mc.volume((100 * blobs + 40 * noise):eval():permute({ 3, 2, 1 }), { affine = affine })
  scan.frame = "RAS"
  return scan
end

-- Raises, with the first place, unless the two files hold the same bytes.
function streams.assert_same_file(expected, actual, what)
  local a, b = files.read(expected), files.read(actual)
  if a == b then return end
  local at = 1
  while a:byte(at) == b:byte(at) do at = at + 1 end
  error(("%s: %d bytes in place of %d, which differ from byte %d"):format(what or actual, #b, #a, at), 2)
end

return streams
