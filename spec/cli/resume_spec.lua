local command = require "spec.support.command"
local files = require "spec.support.files"
local lfs = require "lfs"
local mc = require "mooncube"
local process = require "spec.support.process"
local tiff = require "spec.support.formats.tiff"

describe("mooncube mesh --resume", function()
  local folder, cache

  local function shell(script) assert.equal(0, process.run(script, { cwd = folder }).status) end
  local function statuses(words, env)
    local result = command.run(folder, "mesh --json --resume " .. words, env or { MOONCUBE_CACHE = cache })
    local list = {}
    for _, record in ipairs(command.records(result.stdout)) do
      for _, entry in ipairs(record.labels or { record }) do list[#list + 1] = entry.status end
    end
    return table.concat(list, " ")
  end

  local function dot(value) return ("\0"):rep(13) .. string.char(value) .. ("\0"):rep(13) end
  local function save(name, value)
    local field = mc.zeros({ 3, 3, 3 }, { dtype = "uint8" })
    field:set(2, 2, 2, value or 2)
    mc.save(field, folder .. "/" .. name)
  end

  before_each(function()
    folder, cache = files.temp_dir(), files.temp_dir() .. "/cache"
    save("a.npy")
  end)

  it("skips only what the same options made, streamed or not", function()
    for _, step in ipairs({
      { "--level 1", "done" }, { "--level 1.0 --max-memory 32M", "skipped" }, { "--level 1.5", "done" },
      { "--level 1.5 --crop 2:,:,:", "done" }, { "--level 1.5 --crop :2,:,: --max-memory 32M", "done" },
      { "--crop :2,:,: --level 1.5", "skipped" }, { "--crop :2,:,: --level 1.5 --ascii", "done" },
    }) do
      assert.equal(step[2], statuses("a.npy -o a.ply " .. step[1]), step[1])
    end
    assert.same({ "a.npy", "a.ply" }, files.list(folder))
  end)

  it("works again after a change to an input, a data file or an output", function()
    for _, name in ipairs({ "b", "c", "d" }) do save(name .. ".npy") end
    files.write(folder .. "/f.mhd", "NDims = 3\nDimSize = 3 3 3\nElementType = MET_UCHAR\nElementDataFile = f.raw\n")
    files.write(folder .. "/f.raw", dot(2))
    local words = "?.npy f.mhd --level 1 -o {name}.stl"
    assert.equal("done done done done done", statuses(words))
    save("other.npy", 3)
    -- Each keeps its size and its time of modification.
    shell([[touch -r b.npy then; cat other.npy >b.npy; touch -r then b.npy
      touch -r c.stl then; printf x | dd of=c.stl conv=notrunc; touch -r then c.stl
      cp -p d.stl copy; mv copy d.stl]])
    files.write(folder .. "/f.raw", dot(3))
    assert.equal("skipped done done done done", statuses(words))
    assert.equal("done", statuses("b.npy --level 1 -o a.stl"))
  end)

  it("sees a change to a folder's slices, and none in the outputs that it holds", function()
    local function slice(number, value)
      local page = { width = 3, height = 3, ctype = "uint8_t", values = { 0, 0, 0, 0, value, 0, 0, 0, 0 } }
      files.write(("%s/scan/%d.tif"):format(folder, number), tiff.encode({ page }))
    end
    shell("mkdir scan")
    for number = 1, 3 do slice(number, number == 2 and 2 or 0) end
    local words = "scan --level 1 -o scan/a.stl "
    local drawing = words .. "--preview scan/a.png"
    assert.same({ "done", "skipped" }, { statuses(drawing), statuses(drawing) })
    shell("echo edited >>scan/a.png")
    assert.equal("done", statuses(drawing))
    shell("rm scan/a.png")
    assert.equal("skipped", statuses(words))
    slice(2, 3)
    assert.equal("done", statuses(words))
    slice(4, 0)
    assert.equal("done", statuses(words))
  end)

  it("tells labels apart, and sees that their input has changed", function()
    local words = "a.npy --labels -o {label}.stl"
    assert.same({ "done", "skipped" }, { statuses(words), statuses(words) })
    assert.equal("done", statuses(words .. " --spacing 2"))
    save("a.npy")
    assert.equal("done", statuses(words .. " --spacing 2"))
  end)

  it("works again with no receipt, a spoilt one, or no cache", function()
    local words = "a.npy --level 1 -o a.stl"
    assert.equal(0, command.run(folder, "mesh " .. words, { MOONCUBE_CACHE = cache }).status)
    assert.equal("skipped", statuses(words))
    assert.equal("", process.run({ "find", cache, "-perm", "/077" }).output)
    shell("truncate -s -1 " .. process.quote(cache) .. "/receipts/*/*")
    assert.equal("done", statuses(words))
    local unusable = { MOONCUBE_CACHE = folder .. "/a.npy/cache" }
    assert.same({ "done", "done" }, { statuses(words, unusable), statuses(words, unusable) })
  end)

  it("works again under another version", function()
    local result = process.run({ process.luajit, "-e", [[
      for _, version in ipairs({ "1", "1", "2" }) do
        rawset(require "mooncube", "version", version)
        require("mooncube.cli.commands").run({ "mesh", "a.npy", "-o", "a.stl", "--resume" })
      end]] }, { cwd = folder, env = { MOONCUBE_CACHE = cache } })
    assert.matches("^[^\n]*triangles[^\n]*\na.stl: already there\n[^\n]*triangles", result.output)
  end)

  it("keeps a shelf of receipts within its bounds", function()
    statuses("a.npy --level 1 -o a.stl")
    local shelf = cache .. "/receipts/" .. files.list(cache .. "/receipts")[1]
    for number = 1, 600 do
      files.write(("%s/%d.mcreceipt"):format(shelf, number), "old")
      lfs.touch(("%s/%d.mcreceipt"):format(shelf, number), number)
    end
    assert.equal("done", statuses("a.npy --level 2 -o a.stl"))
    assert.is_true(#files.list(shelf) <= 512)
    assert.equal("skipped", statuses("a.npy --level 2 -o a.stl"))
  end)

  it("gives no receipt to a file that another command has replaced meanwhile", function()
    local result = process.run({ process.luajit, "-e", [[
      local mc, C = require "mooncube", require("mooncube.core.native").C
      mc.mesh({}, {}):save("a.stl")
      C.mc_receipt_write("a.stl", "first")
      print(C.mc_receipt_matches("a.stl", "first"))
      mc.mesh({}, {}):save("a.stl")
      os.execute("cp a.stl other; mv other a.stl")
      C.mc_receipt_write("a.stl", "second")
      print(C.mc_receipt_matches("a.stl", "second"))]] }, { cwd = folder, env = { MOONCUBE_CACHE = cache } })
    assert.equal("true\nfalse\n", result.output)
  end)
end)
