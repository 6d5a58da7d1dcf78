local devices = require "spec.support.devices"
local files = require "spec.support.files"
local mc = require "mooncube"
local nifti = require "spec.support.formats.nifti"
local process = require "spec.support.process"

local DTYPES = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64"

local function npy(dictionary, samples, version)
  local length = nifti.pack(version and "uint32_t" or "uint16_t", { #dictionary })
  local bytes = "\147NUMPY" .. string.char(version or 1, 0) .. length .. dictionary .. samples
  return files.write(files.temp_dir() .. "/a.npy", bytes)
end

local function dictionary(descr, shape)
  return ("{'descr': %s, 'fortran_order': False, 'shape': %s, }"):format(descr, shape)
end

describe("NPY", function()
  devices.each(function(device)
    it("keeps every type and view", function()
      local path, counting = files.temp_dir() .. "/a.NPY", {}
      for i = 1, 24 do counting[i] = i - 1 end
      for dtype in DTYPES:gmatch("%S+") do
        local a = mc.array(counting):astype(dtype):reshape({ 2, 3, 4 }):to(device)
        for _, view in ipairs({
          a,
          a:permute({ 3, 2, 1 }),
          a:transpose():flip(1),
          a:slice(2, 2),
          a:slice(2, 2, 2),
          a:slice({}, { 2, 1 }),
          a:broadcast({ 2, 2, 3, 4 }),
        }) do
          mc.save(view, path)
          local back = mc.load(path, { device = device })
          assert.same({ view.shape, dtype, a.device }, { back.shape, back.dtype, back.device })
          assert.equal(view:tobytes(), back:tobytes())
        end
      end
    end)
  end)

  it("is written as NumPy writes it", function()
    local path = files.temp_dir() .. "/a.npy"
    mc.array({ 1, 2 }, { dtype = "int16" }):save(path)
    local text = dictionary("'<i2'", "(2,)") .. (" "):rep(60) .. "\n"
    assert.equal("\147NUMPY\1\0\118\0" .. text .. "\1\0\2\0", files.read(path))
  end)

  it("is read in any version, spelling and order", function()
    for version = 2, 3 do
      local path = npy('{ "shape":(2L ,2L),\r\n"fortran_order" :True,"descr":">u2"}', "\0\1\0\2\0\3\1\0", version)
      assert.same({ { 1, 3 }, { 2, 256 } }, mc.load(path):totable())
    end
    assert.equal("\0\1\1", mc.load(npy(dictionary("'|b1'", "(3,)"), "\0\1\200")):tobytes())
  end)

  it("maps a large file on request, which neither a write nor a save over it disturbs", function()
    local path = files.temp_dir() .. "/a.npy"
    mc.full({ 2 ^ 18 }, 7):save(path)
    mc.release_memory()
    local before, a = mc.stats().live_bytes, mc.load(path, { device = "cpu", map = true })
    assert.is_true(mc.stats().live_bytes <= before)
    a[1] = 8
    assert.equal(7, mc.load(path)[1])
    a:slice({ 1, 2 }):save(path)
    assert.same({ 7, { 8, 7 } }, { a[2 ^ 18], mc.load(path):totable() })
  end)

  it("names what is wrong with a file", function()
    for text, cause in pairs({
      [dictionary("'<c8'", "(1,)")] = "complex",
      [dictionary("[('a', '<i4')]", "(1,)")] = "structured",
      [dictionary("'<f8'", "(2,)")] = "truncated",
      [dictionary("'<f8'", "(-1,)")] = "not a dictionary",
      [dictionary("'<f8'", "(99999999999999999999,)")] = "no file can hold",
      [dictionary("'<f8'", "(1,1,1,1,1,1,1,1,1)")] = "more than 8 axes",
      ["{'descr': '<f8'}"] = "not a dictionary",
    }) do
      assert.error_matches(function() mc.load(npy(text, "12345678")) end, cause)
    end
    assert.error_matches(function() mc.load_volume(npy(dictionary("'|u1'", "(1,)"), "1")) end, "two or more axes")
  end)
end)

describe("an output file", function()
  it("is written through a link, and keeps its permissions", function()
    local folder = files.temp_dir()
    process.check({ "ln", "-s", "target", folder .. "/a.npy" })
    mc.save(mc.zeros({ 1 }), folder .. "/a.npy")
    process.check({ "chmod", "640", folder .. "/target" })
    mc.save(mc.ones({ 1 }), folder .. "/a.npy")
    assert.equal("640 136\n", process.check({ "stat", "-c", "%a %s", folder .. "/target" }))
    assert.same({ { 1 }, { "a.npy", "target" } }, { mc.load(folder .. "/a.npy"):totable(), files.list(folder) })
  end)

  -- Saves a.npy in a new process, after the shell has run `prelude`.
  local function save_after(prelude, folder, env)
    local script = 'require("mooncube").ones({ 1e5 }):save("a.npy")'
    local command = { "sh", "-c", prelude .. '\nexec "$@"', "sh", process.luajit, "-e", script }
    return process.run(command, { cwd = folder, env = env }).output
  end

  local function check_replacement(env)
    local folder = files.temp_dir()
    files.write(folder .. "/a.npy", "old")
    assert.matches('cannot write "a.npy": File too large', save_after("ulimit -f 64", folder, env), 1, true)
    assert.same({ { "a.npy" }, "old" }, { files.list(folder), files.read(folder .. "/a.npy") })
    local output = save_after("", folder, env)
    assert.same({ { "a.npy" }, 1 }, { files.list(folder), mc.load(folder .. "/a.npy")[1e5] })
    return output
  end

  it("replaces the old file, but after a failed write leaves it and nothing else", function()
    assert.equal("", check_replacement())
  end)

  local mock = files.build .. "/spec/native/libno_unnamed_files.so"
  if files.exists(mock) then
    it("does so on a file system that has no unnamed files", function()
      assert.equal("refused O_TMPFILE\n", check_replacement({ LD_PRELOAD = mock }))
    end)
  else
    pending("needs a build with MOONCUBE_TESTS to mock a file system")
  end

  it("raises when its reader goes away", function()
    local output = save_after("mkfifo a.npy; head -c 1 a.npy >/dev/null &", files.temp_dir())
    assert.matches('cannot write "a.npy": Broken pipe', output, 1, true)
  end)

  it("is refused with its path and the cause", function()
    local folder, a = files.temp_dir(), mc.zeros({ 1 })
    process.check({ "mkdir", folder .. "/b.npy" })
    assert.error_matches(function() a:save(folder .. "/no/a.npy") end, 'no/a%.npy": No such file')
    assert.error_matches(function() a:save(folder .. "/b.npy") end, "Is a directory")
    assert.error_matches(function() a:save(folder .. "/a.txt") end, "ends in %.npy")
    assert.error_matches(function() a:save(folder .. "/a.npy", { ascii = true }) end, 'unknown option "ascii"')
    assert.error_matches(function() mc.info(folder .. "/a.npy", { crop = {} }) end, 'unknown option "crop"')
  end)
end)
