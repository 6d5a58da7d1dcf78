---What the viewer's page waits for when the slider moves: a request to a running `mooncube view`, to its last byte.
local geometry = require "bench.geometry"
local mc = require "mooncube"
local quote = require("spec.support.process").quote

---@param name string
---@param milliseconds number
---@param is_draft boolean
---@return bench.Workload
local function workload(name, milliseconds, is_draft)
  local function prepare()
    local reason = geometry.why_no_mri()
    if reason then return nil, reason end
    local found, viewer = pcall(require, "spec.support.viewer")
    if not found then return nil, "it needs lua-socket and lua-dkjson" end
    if not viewer.is_built() then return nil, "it needs libmicrohttpd-dev" end
    local server, moves = viewer.start(".", "--device cpu " .. quote(geometry.MRI)), 0
    local function slide()
      moves = moves + 1 -- the same level twice would not be meshed again
      return server:body("model?input=1&level=" .. geometry.LEVEL + moves / 1000 .. (is_draft and "&draft" or ""))
    end
    return {
      run = slide,
      inspect = function(bytes)
        local triangles = viewer.read_packet(bytes).parts[1].triangles
        local full = #mc.marching_cubes(mc.load_volume(geometry.MRI, { device = "cpu" }), geometry.LEVEL).faces
        local is_right = triangles == full or is_draft and triangles > full / 50
        return {
          input_bytes = #bytes, output_bytes = 0, summary = ("%d triangles, %.1f MB"):format(triangles, #bytes / 1e6),
          fault = not is_right and ("the full mesh has %d triangles"):format(full) or nil,
        }
      end,
      release = function() collectgarbage() end,
      finish = server.stop,
    }
  end
  return { name = name, targets = { cpu = { milliseconds = milliseconds } }, prepare = prepare }
end

return { workload("view/draft", 100, true), workload("view/full", 1000, false) }
