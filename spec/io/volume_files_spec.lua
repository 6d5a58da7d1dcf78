-- Real files against what reference readers find in them.
local ffi = require "ffi"
local files = require "spec.support.files"
local mc = require "mooncube"
local slabs = require "mooncube.volume.slabs"
local volume_files = require "mooncube.io.files"

-- This header's CompressedDataSize is less than its data file's size. The reference readers stop there, after so
-- many samples, and leave the last slices empty. The whole stream is sound, and mooncube reads it.
local UNREAD_FROM = { ["metaimage/frogtissue.mhd"] = 30963285 }

local function rows_of(path)
  local rows, names = {}, nil
  for line in io.lines(path) do
    local row = {}
    for cell in (line .. "\t"):gmatch("(.-)\t") do
      row[#row + 1] = cell
      if names then row[names[#row]] = tonumber(cell) or cell end
    end
    if names then rows[#rows + 1] = row end
    names = names or row
  end
  return rows
end

-- Skips NaN.
local function statistics(data)
  local least, most, sum = math.huge, -math.huge, 0
  for k = 1, data.shape[3] do
    local bytes = data:slice({}, {}, k):transpose():astype("float64"):tobytes()
    local values = ffi.new("double[?]", #bytes / 8)
    ffi.copy(values, bytes, #bytes)
    for i = 0, #bytes / 8 - 1 do
      local value = values[i]
      if value < least then least = value end
      if value > most then most = value end
      if value == value then sum = sum + value end
    end
  end
  return least, most, sum
end

local function assert_close(expected, got) assert.near(expected, got, 2e-7 * math.max(1, math.abs(expected))) end

describe("real volume files", function()
  local listing = files.shared("volumes/expected.tsv")
  if not listing then return pending("need the folder of outside test data") end

  local rows = rows_of(listing)
  for _, row in ipairs(rows_of(assert(files.shared("volumes/more.tsv")))) do
    rows[#rows + 1] = row
    it(row.path .. ", streamed", function()
      local path = assert(files.shared("volumes/" .. row.path))
      local data, source = mc.load_volume(path).data, slabs.open("slabs", path, volume_files.wanted_volume(path, {}))
      for first = 1, source.planes, 3 do
        local last, ranges = math.min(first + 2, source.planes), { {}, {}, {} }
        ranges[source.axis] = { first, last }
        assert.is_true(data:slice(unpack(ranges)):tobytes() == source:read(first, last):tobytes())
      end
      source:close()
    end)
  end
  for _, row in ipairs(rows) do
    it(row.path, function()
      local path = assert(files.shared("volumes/" .. row.path))
      local scan, info = mc.load_volume(path), mc.info(path)
      assert.same({ row.nx, row.ny, row.nz }, scan.shape)
      assert.same({ scan.shape, scan.data.dtype, scan.affine }, { info.shape, info.dtype, info.affine })
      local least, most, sum = statistics(scan.data)
      assert_close(row.min, least)
      assert_close(row.max, most)
      if UNREAD_FROM[row.path] then
        local rest = scan.data:permute({ 3, 2, 1 }):flatten():slice({ UNREAD_FROM[row.path] + 1, -1 }):sum():item()
        assert.is_true(rest > 0)
        sum = sum - rest
      end
      assert_close(row.sum, sum)
      assert_close(row.probe_value, scan.data:get(row.probe_i, row.probe_j, row.probe_k))
      local entry = 0
      for number in row.affine:gmatch("%-?%d%S*") do
        assert_close(tonumber(number), scan.affine[math.floor(entry / 4) + 1][entry % 4 + 1])
        entry = entry + 1
      end
    end)
  end
end)
