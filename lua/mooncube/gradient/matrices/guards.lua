---Where a matrix routine has no finite derivative, a zero gradient stays zero and any other becomes NaN.
local algebra = require "mooncube.gradient.matrices.algebra"
local layouts = require "mooncube.gradient.layouts"
local routine = require "mooncube.matrix.routine"
local tape = require "mooncube.gradient.tape"

local guards = {}

local KEEP, NAN = { keepdims = true }, 0 / 0

---Whether a gradient came anywhere along an axis, which stays.
---@param g mc.Array
---@param axis integer
---@return mc.Array
function guards.came(g, axis) return g:ne(0):any(axis, KEEP) end

---Looking is cheaper than clearing, but a GPU would have to be waited for, and a kernel has no values yet.
---@param a mc.Array
---@return boolean
local function is_seen_finite(a) return not routine.tracer and a.device == "cpu" and a:eval():isfinite():all() end

---Zeroes the elements that are not finite, where no problem that shares them has a gradient.
---@param a mc.Array
---@param came mc.Array
---@return mc.Array cleared
---@return mc.Array is_kept
local function clear(a, came)
  local shape, own = a.shape, came.shape
  for axis, extent in ipairs(own) do
    if extent > 1 and (shape[axis - #own + #shape] or 1) == 1 then came = came:any(axis, KEEP) end
  end
  local is_kept = came:logical_or(a:isfinite())
  return is_kept:where(a, 0), is_kept
end

---`g a'`, summed to the batch of `like`. A zero column of `g` adds nothing, whatever `a` holds.
---@param g mc.Array
---@param a mc.Array
---@param like mc.Array
---@return mc.Array
function guards.times_transpose(g, a, like)
  return algebra.summed_product(g, (is_seen_finite(a) and a or clear(a, guards.came(g, -2))):transpose(), like)
end

---`a' g`, likewise for zero rows.
---@param a mc.Array
---@param g mc.Array
---@param like mc.Array
---@return mc.Array
function guards.transpose_times(a, g, like)
  return algebra.summed_product((is_seen_finite(a) and a or clear(a, guards.came(g, -1))):transpose(), g, like)
end

---@param a mc.Array
---@param core integer how many of its last axes belong to one problem
---@param reduction "any"|"sum"
---@param new_core integer
---@return mc.Array # one value for each problem, then `new_core` axes of one element
local function per_problem(a, core, reduction, new_core)
  for axis = -core, -1 do a = a[reduction](a, axis, KEEP) end
  for _ = new_core + 1, core do a = a:squeeze(-1) end
  for _ = core + 1, new_core do a = a:unsqueeze(-1) end
  return a
end

---The same values, but where `is_undefined` their own derivative along `source` is NaN. A formula that is right only
---at the point itself would else give a second derivative that lacks a term.
---@param a mc.Array
---@param core integer of `a`
---@param is_undefined mc.Array
---@param source mc.Array
---@param source_core integer
---@return mc.Array
local function without_slope(a, core, is_undefined, source, source_core)
  if not tape.node(source) then return a end
  local total = layouts.sum_to(per_problem(source, source_core, "sum", core), a.shape)
  return a + is_undefined:where(total - total, 0):mul_or_zero(NAN)
end

---@param gradient mc.Array of an operand
---@param core integer of that operand
---@param g table<integer, mc.Array> of the results
---@param batch integer how many of their axes are a batch
---@return mc.Array
local function clear_unused(gradient, core, g, batch)
  local given, came = {}, nil
  for n = 1, table.maxn(g) do given[#given + 1] = g[n] end
  for _, each in ipairs(given) do
    local own = per_problem(each:ne(0), each.ndim - batch, "any", core)
    came = came and came:logical_or(own) or own
  end
  local cleared, is_kept = clear(gradient, came)
  for _, each in ipairs(given) do
    if tape.node(each) then cleared = without_slope(cleared, core, is_kept:eq(0), each, each.ndim - batch) end
  end
  return cleared
end

---A rule that gives zeros, and never NaN, for each problem whose gradients are all zero.
---@param rule mc.Rule
---@param cores integer[] as in `mc.Routine`
---@return mc.Rule
function guards.rule(rule, cores)
  return function(g, x, y, wanted)
    local pulled, batch, gradients = rule(g, x, y, wanted), 0, {}
    for n, core in ipairs(cores) do batch = math.max(batch, x[n].ndim - core) end
    for n, core in ipairs(cores) do
      local gradient = wanted[n] and pulled[n] or nil
      gradients[n] = gradient and (is_seen_finite(gradient) and gradient or clear_unused(gradient, core, g, batch))
    end
    return gradients
  end
end

return guards
