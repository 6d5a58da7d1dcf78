-- The mechanism of intrinsics, on a header of the spec's own, which only the CPU's compiler can include.
local fails = require "spec.support.fails"
local files = require "spec.support.files"
local gradients = require "spec.support.gradients"
local intrinsic = require "mooncube.array.intrinsic"
local mc = require "mooncube"

local HEADER = [[
#include "kernels/common/core/intrinsic.h"
typedef struct { const double *values; int64_t count; double reach; } line;
typedef struct { int64_t next; double centre; } walk;
MC_INTRINSIC(nearest_value, line, 1, 2) {
    out[0].real = INFINITY, out[1].integer = 0;
    for (int64_t n = 0; n < context->count; n++)
        if (fabs(context->values[n] - in[0]) < out[0].real)
            out[0].real = fabs(context->values[n] - in[0]), out[1].integer = n + 1;
}
MC_ITERATOR_START(values_near, line, walk) { *cursor = (walk){0, in[0]}; }
MC_ITERATOR_NEXT(values_near) {
    while (cursor->next < context->count)
        if (fabs(context->values[cursor->next++] - cursor->centre) <= context->reach)
            return out[0].integer = cursor->next, true;
    return false;
}
]]

describe("an intrinsic in a kernel #nosanitize", function()
  local nearest, unmodelled, near
  local values = mc.random.uniform({ 12 }, { seed = 5 }):eval()

  setup(function()
    local header = files.temp_dir() .. "/line.h"
    files.write(header, HEADER)
    local function context_of(line) return { line.values, #line.values + 0LL, line.reach } end
    local function define(name, fields)
      fields.name, fields.header, fields.context = name, header, context_of
      return intrinsic.define(fields)
    end
    unmodelled = define("nearest_value", { results = { "real", "index" } })
    nearest = define("nearest_value", {
      results = { "real", "index" },
      model = function(line, x, _, index) return math.abs(line.values[index] - x) end,
    })
    near = define("values_near", { results = { "index" }, iterates = true })
  end)
  teardown(files.clean_up)

  it("loops as plain Lua does, with nests, break, return and an iterator that is shared", function()
    local function body(list, iterate, x)
      local function first_above(centre, least)
        for j in iterate(centre) do
          if list[j] > least then return j end
        end
        return 0
      end
      local total, shared = first_above(x, x), iterate(x)
      for _ in shared do break end -- luacheck: ignore 512
      for j in shared do
        for k in iterate(list[j]) do
          if k > j then break end
          total = total * 3 % 1009 + j * k
        end
      end
      return total
    end
    local list, out = values:totable(), mc.zeros({ 12 })
    local kernel = mc.kernel(function(line)
      out[mc.tid()] = body(line.values, function(x) return near(line, x) end, line.values[mc.tid()])
    end)
    for _, reach in ipairs({ 0.3, 0.1, -1 }) do
      local function iterate(centre)
        local j = 0
        return function()
          repeat j = j + 1 until j > #list or math.abs(list[j] - centre) <= reach
          return j <= #list and j or nil
        end
      end
      kernel:launch(12, { values = values, reach = reach })
      for n, x in ipairs(list) do assert.equal(body(list, iterate, x), out[n]) end
    end
    assert.equal(1, #kernel.variants)
  end)

  it("has gradients through its model, and through loops over an iterator", function()
    local kernel = mc.kernel(function(line, x, out)
      local i, product = mc.tid(), 1
      for j in near(line, x[i]) do
        if j == 9 then break end
        for k in near(line, line.values[j]) do product = math.sin(product + line.values[k] * x[i]) end
        product = product + nearest(line, product)
      end
      out[i] = product * nearest(line, x[i])
    end)
    gradients.check(function(line, x)
      local out = mc.zeros({ #x })
      kernel:launch(#x, { values = line, reach = 0.2 }, x, out)
      return out
    end, values, mc.random.uniform({ 5 }, { seed = 6 }))
  end)

  it("raises for a gradient that reaches it without a model, unless that is stopped", function()
    local function gradient(fn)
      local kernel, line = mc.kernel(fn), { values = mc.array({ 1, 4 }), reach = 0 }
      return mc.grad(function(x)
        local out = mc.zeros({ 1 })
        kernel:launch(1, line, x, out)
        return out:sum()
      end)(mc.array({ 2 }))[1]
    end
    fails("this call has no gradient", gradient, function(line, x, out) out[1] = unmodelled(line, x[1]) end)
    assert.equal(1, gradient(function(line, x, out) out[1] = x[1] * mc.stop_gradient((unmodelled(line, x[1]))) end))
  end)
end)
