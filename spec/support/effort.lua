-- What `make test THOROUGH=1` does beyond a plain `make test`, besides running the specs tagged #thorough.
local ffi = require "ffi"
local files = require "spec.support.files"

ffi.cdef "int setenv(const char *name, const char *value, int overwrite);"

local effort = { is_thorough = os.getenv("THOROUGH") == "1" }

-- For a file of large kernels that is about their translation: the C compiler's optimiser takes most of its time.
function effort.optimise_kernels_less()
  if effort.is_thorough then return end
  local before = os.getenv("CC") or ""
  local busted = require "busted"
  busted.setup(function() ffi.C.setenv("CC", files.root .. "/spec/support/quick-cc", 1) end)
  busted.teardown(function() ffi.C.setenv("CC", before, 1) end)
end

-- Counts through the first few numbers, and then in growing steps.
function effort.next_sample(n) return n + 1 + (effort.is_thorough and 0 or math.floor(n / 8)) end

return effort
