-- The types are spread over files so that their GPU kernels can compile side by side.
local harness = require "spec.support.operation_harness"

harness.describe("float64")
