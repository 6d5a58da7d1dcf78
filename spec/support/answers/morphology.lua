-- Distances, morphology and medians by their definitions. Samples are flat row-major lists, and those of masks 0 or 1.
local answers = {}

local function each_sample(shape, visit)
  local at = 0
  for x = 0, shape[1] - 1 do
    for y = 0, shape[2] - 1 do
      for z = 0, shape[3] - 1 do
        at = at + 1
        visit(at, x, y, z)
      end
    end
  end
end

local function place(shape, x, y, z)
  local exists = x >= 0 and y >= 0 and z >= 0 and x < shape[1] and y < shape[2] and z < shape[3]
  return exists and (x * shape[2] + y) * shape[3] + z + 1
end

local function squared_length(affine, x, y, z)
  local a, b, c = affine[1], affine[2], affine[3]
  return (a[1] * x + a[2] * y + a[3] * z) ^ 2 + (b[1] * x + b[2] * y + b[3] * z) ^ 2
    + (c[1] * x + c[2] * y + c[3] * z) ^ 2
end

function answers.signed_distance(mask, shape, affine)
  local sides, distances = { [0] = {}, {} }, {}
  each_sample(shape, function(at, x, y, z) table.insert(sides[mask[at]], { x, y, z }) end)
  each_sample(shape, function(at, x, y, z)
    local least, others = math.huge, sides[1 - mask[at]]
    for n = 1, #others do
      least = math.min(least, squared_length(affine, others[n][1] - x, others[n][2] - y, others[n][3] - z))
    end
    distances[at] = math.sqrt(least) * (1 - 2 * mask[at])
  end)
  return distances
end

function answers.thickness(mask, shape, affine)
  local depths, balls, thickness = answers.signed_distance(mask, shape, affine), {}, {}
  each_sample(shape, function(at, x, y, z)
    if mask[at] == 1 then table.insert(balls, { x, y, z, radius = -depths[at] }) end
  end)
  table.sort(balls, function(a, b) return a.radius > b.radius end)
  each_sample(shape, function(at, x, y, z)
    thickness[at] = 0
    for n = 1, #balls * mask[at] do
      local ball = balls[n]
      if squared_length(affine, ball[1] - x, ball[2] - y, ball[3] - z) < (ball.radius * (1 - 1e-6)) ^ 2 then
        thickness[at] = 2 * ball.radius
        break
      end
    end
  end)
  return thickness
end

-- The offsets, and how far they go along each axis. `bounds` is no less than that.
local function ball_of(affine, radius, bounds)
  local ball, reach = {}, { 0, 0, 0 }
  for x = -bounds[1], bounds[1] do
    for y = -bounds[2], bounds[2] do
      for z = -bounds[3], bounds[3] do
        if squared_length(affine, x, y, z) <= (radius * (1 + 1e-6)) ^ 2 then
          ball[#ball + 1] = { x, y, z }
          reach[1], reach[2], reach[3] = math.max(reach[1], x), math.max(reach[2], y), math.max(reach[3], z)
        end
      end
    end
  end
  return ball, reach
end

-- Gives `value` to every sample that has it in its ball, from whichever kind of sample is the rarer.
local function spread(mask, shape, ball, value)
  local result, count = {}, 0
  for at = 1, #mask do result[at], count = mask[at], count + (mask[at] == value and 1 or 0) end
  local paints = count < #mask / 10
  each_sample(shape, function(at, x, y, z)
    if (mask[at] == value) ~= paints then return end
    for n = 1, #ball do
      local offset = ball[n * 1000003 % #ball + 1] -- scattered, to meet one soon
      local other = place(shape, x + offset[1], y + offset[2], z + offset[3])
      if other and paints then
        result[other] = value
      elseif other and mask[other] == value then
        result[at] = value
        break
      end
    end
  end)
  return result
end

local function reframe(mask, shape, margin)
  local framed, result = { shape[1] + 2 * margin[1], shape[2] + 2 * margin[2], shape[3] + 2 * margin[3] }, {}
  each_sample(framed, function(at, x, y, z)
    result[at] = mask[place(shape, x - margin[1], y - margin[2], z - margin[3])] or 0
  end)
  return result, framed
end

-- Gives the four results by name. No offset of the ball may be over twice as many steps as it would be without shear.
function answers.morphology(mask, shape, affine, radius)
  local bounds = {}
  for axis = 1, 3 do
    local step = math.sqrt(affine[1][axis] ^ 2 + affine[2][axis] ^ 2 + affine[3][axis] ^ 2)
    bounds[axis] = shape[axis] > 1 and math.ceil(2 * radius / step) or 0
  end
  local ball, reach = ball_of(affine, radius, bounds)
  local eroded, padded, framed = spread(mask, shape, ball, 0), reframe(mask, shape, reach)
  local dilated, closed = spread(padded, framed, ball, 1), {}
  each_sample(shape, function(at, x, y, z)
    closed[at] = 1
    for n = 1, #ball * (1 - mask[at]) do
      local offset = ball[n * 1000003 % #ball + 1]
      if dilated[place(framed, x + reach[1] + offset[1], y + reach[2] + offset[2], z + reach[3] + offset[3])] == 0 then
        closed[at] = 0
        break
      end
    end
  end)
  return { dilate = reframe(dilated, framed, { -reach[1], -reach[2], -reach[3] }), erode = eroded,
    open = spread(eroded, shape, ball, 1), close = closed }
end

-- Of whole numbers from 1 to `most`.
function answers.median(ranks, shape, reach, most)
  local medians, side = {}, 2 * reach + 1
  local function clamp(at, axis) return math.min(math.max(at, 0), shape[axis] - 1) end
  each_sample(shape, function(at, x, y, z)
    local counts, rank, seen = {}, 0, 0
    for n = 1, most do counts[n] = 0 end
    for n = 0, side ^ 3 - 1 do
      local other = ranks[place(shape, clamp(x + n % side - reach, 1),
        clamp(y + math.floor(n / side) % side - reach, 2), clamp(z + math.floor(n / side ^ 2) - reach, 3))]
      counts[other] = counts[other] + 1
    end
    while seen < side ^ 3 / 2 do rank, seen = rank + 1, seen + counts[rank + 1] end
    medians[at] = rank
  end)
  return medians
end

return answers
