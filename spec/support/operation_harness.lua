-- Runs every elementwise operation of the library on one type, over layouts and devices, against the reference.
local Random = require "spec.support.random"
local assert = require "luassert"
local busted = require "busted"
local devices = require "spec.support.devices"
local elements = require "spec.support.elements"
local ffi = require "ffi"
local mc = require "mooncube"
local native = require "mooncube.core.native"
local reference = require "spec.support.answers.reference_operations"

local harness = {}

local COLUMNS, DRAWN, EDGES_OF_THREE = 37, 150, 12

-- The names in the library's own table, so that an operation with no reference fails.
function harness.names()
  local names = {}
  while native.C.mc_op_describe(#names) ~= nil do
    names[#names + 1] = ffi.string(native.C.mc_op_describe(#names).name)
  end
  return names
end

-- One list for each operand: every combination of edge values, then random ones up to a whole number of rows.
function harness.operands(dtypes)
  local lists, random, count = {}, Random.new(#dtypes), 1
  local edges = {}
  for place, dtype in ipairs(dtypes) do
    edges[place] = { unpack(elements.edges(dtype), 1, #dtypes == 3 and EDGES_OF_THREE or nil) }
    count = count * #edges[place]
  end
  local period = 1
  for place, dtype in ipairs(dtypes) do
    lists[place] = {}
    for index = 0, math.ceil((count + DRAWN) / COLUMNS) * COLUMNS - 1 do
      local edge = edges[place][math.floor(index / period) % #edges[place] + 1]
      lists[place][index + 1] = index < count and edge or elements.draw(random, dtype)
    end
    period = period * #edges[place]
  end
  return lists
end

local function blank(a, shape) return mc.ones(shape, { dtype = a.dtype }):eval() end

-- Each gives the elements of a matrix on the CPU in other memory, on a device.
local function column_major(a, device)
  return mc.from_string(a:transpose():tobytes(), { COLUMNS, #a }, { dtype = a.dtype, device = device }):transpose()
end

local LAYOUTS = {
  { "row-major", function(a, device) return a:to(device):eval() end },
  { "column-major", column_major },
  { "mixed", function(a, device, place) return place == 2 and column_major(a, device) or a:to(device):eval() end },
  { "strided and reversed", function(a, device)
    local frame, rows, columns = blank(a, { #a + 1, 3 * COLUMNS }), { -1, 2, -1 }, { 2, -1, 3 }
    frame:slice(rows, columns):assign(a)
    return frame:to(device):eval():slice(rows, columns)
  end },
  { "unaligned", function(a, device)
    local frame = blank(a, { a.size + 1 })
    frame:slice({ 2, -1 }):assign(a:flatten())
    return frame:to(device):eval():slice({ 2, -1 }):reshape(a.shape)
  end },
}

local function check_layout(name, dtype, device, layout, lists, wanted)
  local arrays = {}
  for place, list in ipairs(lists) do
    arrays[place] = layout[2](elements.array(list, dtype, "cpu", { #list / COLUMNS, COLUMNS }), device, place)
  end
  local result = mc[name](unpack(arrays))
  assert.same(arrays[1].shape, result.shape)
  elements.expect(("%s of %s %s"):format(name, layout[1], dtype), result:eval(), wanted.dtype, wanted.values,
    wanted.ulps, lists)
  return elements.read(result)
end

local function check_operation(name, dtype, device, turn, operands)
  local row = assert(reference.rows[name], name .. " has no reference")
  local empty, lists = mc.zeros({ 0, 3 }, { dtype = dtype, device = device }), operands[row.arity]
  local function of_nothing() return mc[name](unpack({ empty, empty, empty }, 1, row.arity)) end
  if not reference.working_type(name, dtype) then return assert.error_matches(of_nothing, name .. ".*" .. dtype) end

  local wanted = {}
  wanted.values, wanted.dtype, wanted.ulps = reference.apply(name, dtype, lists)
  assert.same({ { 0, 3 }, wanted.dtype, "" }, { of_nothing().shape, of_nothing().dtype, of_nothing():tobytes() })

  -- A GPU compiles a kernel for each layout, so there the operations take turns.
  local first
  for _, layout in ipairs(device == "cpu" and LAYOUTS or { LAYOUTS[turn % #LAYOUTS + 1] }) do
    local got = check_layout(name, dtype, device, layout, lists, wanted)
    first = first or got
    for index, value in ipairs(got) do
      if not elements.agree(value, first[index], wanted.dtype) then error(name .. " depends on the layout") end
    end
  end
end

function harness.describe(dtype)
  local operands = { harness.operands({ dtype }), harness.operands({ dtype, dtype }),
    harness.operands({ dtype, dtype, dtype }) }
  devices.each(function(device)
    for turn, name in ipairs(harness.names()) do
      busted.it(("%s of %s"):format(name, dtype), function()
        check_operation(name, dtype, device, turn + elements.TYPES[dtype].bits / 8, operands)
      end)
    end
  end)
end

return harness
