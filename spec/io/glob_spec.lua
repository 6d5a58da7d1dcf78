local files = require "spec.support.files"
local mc = require "mooncube"

describe("mc.glob", function()
  local folder

  local function names(pattern)
    local found = mc.glob(folder .. "/" .. pattern)
    for position, path in ipairs(found) do found[position] = path:sub(#folder + 2) end
    return found
  end

  setup(function()
    folder = files.temp_dir()
    for _, name in ipairs({ "b.nii", "a.nii", "B.nii", ".hidden.nii", "*.nii", "10.txt", "9.txt" }) do
      files.write(folder .. "/" .. name, "")
    end
  end)

  it("sorts by bytes, and leaves out hidden names", function()
    assert.same({ "*.nii", "B.nii", "a.nii", "b.nii" }, names("*.nii"))
    assert.same({ "10.txt", "9.txt" }, names("*.t?t"))
  end)

  it("takes ranges and escapes", function()
    assert.same({ "a.nii", "b.nii" }, names("[a-z].nii"))
    assert.same({ "*.nii" }, names("\\*.nii"))
  end)

  it("gives an empty list when nothing matches", function()
    assert.same({ {}, {}, {} }, { names("c.nii"), names("absent/*"), mc.glob("") })
  end)

  it("refuses what is not a pattern, or is too deep or long", function()
    assert.error_matches(function() mc.glob(3) end, "the pattern must be a string")
    assert.error_matches(function() mc.glob(("*/"):rep(65)) end, "at most 64 slashes")
    assert.error_matches(function() mc.glob(("a"):rep(5000)) end, "at most 4095 bytes")
  end)
end)
