---Pieces that the matrix rules share. Each takes arrays or a kernel's values.
local routine = require "mooncube.matrix.routine"

local algebra = {}

local ZERO_IF_SINGULAR = { zero_if_singular = true }

---A row of the routine table, which gives zeros for a singular matrix.
---@param name string
---@param ... mc.Array
---@return mc.Array ...
function algebra.run(name, ...) return routine.run("grad", name, ZERO_IF_SINGULAR, ...) end

---@param a mc.Array
---@return integer rows
---@return integer columns
function algebra.extents(a) return a.shape[a.ndim - 1], a.shape[a.ndim] end

---@param a mc.Array
---@param axis integer negative
---@param first integer
---@param last? integer `first` by default; the axis stays
---@return mc.Array
function algebra.part(a, axis, first, last)
  local ranges = {}
  for n = 1, a.ndim + axis do ranges[n] = {} end
  ranges[#ranges + 1] = { first, last or first }
  return a:slice(unpack(ranges))
end

---The dot product, as a vector of one element.
---@param a mc.Array
---@param b mc.Array
---@return mc.Array
function algebra.inner(a, b) return a:dot(b):unsqueeze(-1) end

---@param a mc.Array square
---@return mc.Array # true on its diagonal
function algebra.diagonal(a) return routine.identity(a, (algebra.extents(a))) end

---@param a mc.Array square
---@return mc.Array # with zeros above the diagonal
function algebra.lower(a) return routine.lower_triangle(a, (algebra.extents(a))):where(a, 0) end

---@param a mc.Array square
---@return mc.Array # with zeros below the diagonal
function algebra.upper(a) return algebra.lower(a:transpose()):transpose() end

---@param a mc.Array square
---@return mc.Array # its lower triangle, with half of the diagonal
function algebra.lower_half(a) return algebra.diagonal(a):where(a / 2, algebra.lower(a)) end

---The gradient of a symmetric matrix, moved to the triangle that stands for it.
---@param a mc.Array
---@return mc.Array
function algebra.fold_to_lower(a) return algebra.lower_half(a + a:transpose()) end

---The gradient of `v` from that of its direction, which is zero for a zero vector.
---@param g mc.Array
---@param v mc.Array
---@param direction mc.Array
---@return mc.Array
function algebra.through_direction(g, v, direction)
  local length = v:length():unsqueeze(-1)
  return length:eq(0):where(0, (g - direction * algebra.inner(direction, g)) / length)
end

---Moves batch axes next to the axis that a product sums over, and joins them with it.
---@param a mc.Array
---@param is_folded table<integer, boolean> by axis
---@param summed integer the last axis or the one before it
---@return mc.Array
local function fold(a, is_folded, summed)
  local shape, order = a.shape, {}
  for axis = 1, #shape do
    if axis == summed then
      for folded = 1, #shape - 2 do
        if is_folded[folded] then
          order[#order + 1], shape[axis], shape[folded] = folded, shape[axis] * shape[folded], 1
        end
      end
    end
    if not is_folded[axis] then order[#order + 1] = axis end
  end
  return a:permute(order):reshape(shape)
end

---The matrix product, summed over the batch axes that `like` is broadcast along, with no matrix stored for each place.
---@param a mc.Array
---@param b mc.Array
---@param like mc.Array
---@return mc.Array
function algebra.summed_product(a, b, like)
  local ndim, wanted, is_folded = math.max(a.ndim, b.ndim), like.shape, {}
  while a.ndim < ndim do a = a:unsqueeze(1) end
  while b.ndim < ndim do b = b:unsqueeze(1) end
  for axis = 1, ndim - 2 do
    is_folded[axis] = (wanted[axis - ndim + #wanted] or 1) == 1 and a.shape[axis] > 1 and b.shape[axis] > 1 or nil
  end
  if not next(is_folded) then return a:matmul(b) end
  return fold(a, is_folded, ndim):matmul(fold(b, is_folded, ndim - 1))
end

return algebra
