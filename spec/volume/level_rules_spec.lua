local command = require "spec.support.command"
local devices = require "spec.support.devices"
local files = require "spec.support.files"
local levels = require "mooncube.volume.levels"
local mc = require "mooncube"
local runtime = require "mooncube.core.runtime"
local slabs = require "mooncube.volume.slabs"

local SHAPE, SPACING = { 22, 20, 18 }, { 0.5, 1, 1.5 }

local function radius_on(device)
  return mc.sample(function(x, y, z) return mc.sqrt(x * x + 1.1 * y * y + z * z) end,
    { shape = SHAPE, min = -10, max = 10.3, device = device }).data:eval()
end

local function head(radius)
  return radius:lt(4):where(900, radius:lt(8):where(40, -1000))
    + 15 * mc.random.normal(SHAPE, { seed = 1, device = radius.device })
end

local function scan(data, dtype) return mc.volume(data:astype(dtype or "float32"):copy(), { spacing = SPACING }) end

devices.each(function(device)
  local radius = radius_on(device)
  local function fails(message, volume, rule)
    assert.error_matches(function() volume:level(rule) end, message, 1, true)
  end

  describe("the rules for a level", function()
    it("give skin and bone for a CT, also a padded one or a part with no air", function()
      for _, ct in ipairs({ scan(head(radius)), scan(radius:gt(11):where(-3024, head(radius)), "int16") }) do
        assert.same({ -500, 300 }, { ct:level("skin"), ct:level("bone", { smooth = 1 }) })
      end
      local airless = scan(head(radius):maximum(-90))
      assert.equal(300, airless:level("bone"))
      fails("air would be -1000", airless, "skin")
    end)

    it("refuse skin and bone in other units", function()
      local stored = (head(radius) + 1024):maximum(0)
      for _, other in ipairs({ scan(stored, "uint16"), scan(radius:gt(11):where(-2000, stored), "int16"),
        scan(radius - 5), scan(mc.sin(radius) * 500), scan(mc.sin(radius) * 4096), scan(radius:lt(5), "bool") }) do
        for _, rule in ipairs({ "skin", "bone" }) do fails("in Hounsfield units, but the samples", other, rule) end
      end
    end)

    it("count standard deviations from the mean of the finite samples", function()
      local holed = radius:lt(2):where(0 / 0, radius:gt(16):where(math.huge, radius + 1e6))
      for _, volume in ipairs({ scan(head(radius), "int16"), scan(head(radius), "int32"), scan(holed, "float64"),
        scan(radius, "float16"), scan(radius:lt(5), "bool") }) do
        local finite, sum, squares = {}, 0, 0
        for _, value in ipairs(volume.data:astype("float64"):flatten():totable()) do
          if value - value == 0 then finite[#finite + 1], sum = value, sum + value end
        end
        for _, value in ipairs(finite) do squares = squares + (value - sum / #finite) ^ 2 end
        for _, sigma in ipairs({ 3, -0.5 }) do
          assert.near(sum / #finite + sigma * math.sqrt(squares / #finite), volume:level({ sigma = sigma }), 1e-7)
        end
      end
      local blurred = scan(radius):smooth(1)
      assert.equal(blurred:level({ sigma = 2 }), scan(radius):level({ sigma = 2 }, { smooth = 1 }))
      assert.equal(7, scan(radius * 0 + 7):level({ sigma = 3 }))
      fails("no finite sample", scan(radius * (0 / 0)), { sigma = 3 })
    end)

    it("find the level that encloses a volume, on either side and through a blur", function()
      for _, case in ipairs({ { scan(radius), { inside = "below" } }, { scan(-radius * 900, "int16"), {} },
        { scan(head(radius)), { smooth = 1 } }, { scan(radius:lt(1):where(1e6, -radius)), {} } }) do
        local volume, options = unpack(case)
        for _, wanted in ipairs({ 40, 900, 4000 }) do
          local surface = mc.marching_cubes(options.smooth and volume:smooth(1) or volume,
            volume:level({ volume = wanted }, options), { closed = true, inside = options.inside })
          assert.near(wanted, surface:volume(), wanted / 200)
        end
      end
    end)

    it("say which volumes can be had", function()
      fails("no level encloses a volume of 9000: the most is 5", scan(radius), { volume = 9000 })
      local mask = scan(radius:lt(5), "uint8")
      for _, wanted in ipairs({ 1, 3000 }) do fails("it jumps from", mask, { volume = wanted }) end
    end)

    it("give the same bits in slabs of one plane as in memory on the CPU", function()
      for _, dtype in ipairs({ "int16", "float32" }) do
        local ct = scan(head(radius), dtype)
        local function open() return slabs.of_volume("level", ct) end
        for _, rule in ipairs({ "bone", { sigma = 1.5 }, { volume = 700 } }) do
          assert.equal(ct:to("cpu"):level(rule),
            levels.of_slabs(rule, open, { max_bytes = 1, device = runtime.device("level", device) }))
        end
      end
    end)

    it("refuse what is no rule", function()
      for _, rule in ipairs({ {}, { 3 }, { sigma = 1, volume = 2 } }) do
        fails("either sigma or volume", scan(radius), rule)
      end
      fails("volume must be above 0", scan(radius), { volume = 0 })
      fails("sigma must be finite", scan(radius), { sigma = 1 / 0 })
    end)
  end)
end)

describe("--level with a rule #nosanitize", function()
  it("takes the library's level, streamed or not, and tells it", function()
    local folder = files.temp_dir()
    scan(head(radius_on("cpu"))):save(folder .. "/ct.nrrd")
    local ct = mc.load_volume(folder .. "/ct.nrrd")
    for text, rule in pairs({ Bone = "bone", ["1.5sigma"] = { sigma = 1.5 }, ["volume:700"] = { volume = 700 } }) do
      for _, more in ipairs({ "", " --max-memory 16M" }) do
        local run = command.run(folder, "mesh ct.nrrd -o ct.ply --json --level " .. text .. more)
        assert.equal(ct:level(rule), command.records(run.stdout)[1].level)
      end
    end
    assert.matches("level -500,", command.run(folder, "mesh ct.nrrd -o ct.ply --level skin --resume").stdout, 1, true)
    assert.matches('got "volume:0"', command.run(folder, "mesh ct.nrrd -o ct.ply --level volume:0").stderr, 1, true)
  end)
end)
