-- Components and holes by flooding, on a flat list of booleans with z the fastest.
local components = {}

-- Gives labels by first sample (lowest z, then y, then x), and each one's size and whether it reaches the border.
local function flood(inside, shape, connectivity)
  local nx, ny, nz = unpack(shape)
  local most_steps, labels, pieces = ({ [6] = 1, [18] = 2, [26] = 3 })[connectivity], {}, {}
  for at = 1, #inside do labels[at] = 0 end
  local stack = {}
  local function visit(x, y, z)
    local piece, at = pieces[#pieces], (x * ny + y) * nz + z + 1
    if x < 0 or y < 0 or z < 0 or x >= nx or y >= ny or z >= nz then
      piece.is_open = true
    elseif inside[at] and labels[at] == 0 then
      labels[at], piece.size, stack[#stack + 1] = #pieces, piece.size + 1, { x, y, z }
    end
  end
  for place = 0, #inside - 1 do
    local x, y, z = place % nx, math.floor(place / nx) % ny, math.floor(place / (nx * ny))
    local at = (x * ny + y) * nz + z + 1
    if inside[at] and labels[at] == 0 then
      pieces[#pieces + 1] = { number = #pieces + 1, size = 0 }
      visit(x, y, z)
    end
    while #stack > 0 do
      local from = table.remove(stack)
      for step = 0, 26 do
        local dx, dy, dz = step % 3 - 1, math.floor(step / 3) % 3 - 1, math.floor(step / 9) - 1
        if dx * dx + dy * dy + dz * dz <= most_steps then visit(from[1] + dx, from[2] + dy, from[3] + dz) end
      end
    end
  end
  return labels, pieces
end

function components.label(inside, shape, connectivity, least_size)
  local labels, pieces = flood(inside, shape, connectivity)
  table.sort(pieces, function(a, b) return a.size > b.size or (a.size == b.size and a.number < b.number) end)
  local ranks, count = {}, 0
  for rank, piece in ipairs(pieces) do
    if piece.size >= least_size then ranks[piece.number], count = rank, rank end
  end
  for at, number in ipairs(labels) do labels[at] = ranks[number] or 0 end
  return labels, count
end

function components.fill_holes(inside, shape)
  local outside, filled = {}, {}
  for at, is_inside in ipairs(inside) do outside[at] = not is_inside end
  local labels, pieces = flood(outside, shape, 6)
  for at, number in ipairs(labels) do filled[at] = number == 0 or not pieces[number].is_open end
  return filled
end

return components
