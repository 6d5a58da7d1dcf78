local command = require "spec.support.command"
local files = require "spec.support.files"
local lfs = require "lfs"
local mc = require "mooncube"
local meshes = require "spec.support.meshes"
local process = require "spec.support.process"

describe("mooncube mesh on many inputs", function()
  local folder

  local function run(words, env) return command.run(folder, "mesh " .. words, env) end
  local function shell(script) return process.run(script, { cwd = folder, timeout = 60 }) end
  local function list(name) return files.list(folder .. "/" .. name) end
  local function triangles(name) return #meshes.read_stl(files.read(folder .. "/" .. name)).triangles end

  local function column(records, key)
    local values = {}
    for position, record in ipairs(records) do values[position] = record[key] end
    return values
  end

  -- `count` lone samples, each of which gives 8 triangles. They hold 1, or `labels`.
  local function save_dots(name, count, labels)
    local field = mc.zeros({ 2 * count + 1, 3, 3 }, { dtype = "int16" })
    for dot = 1, count do field:set(2 * dot, 2, 2, labels and labels[dot] or 1) end
    mc.save(field, folder .. "/dots.npy")
    assert(os.rename(folder .. "/dots.npy", folder .. "/" .. name))
  end

  before_each(function()
    folder = files.temp_dir()
    for count, name in ipairs({ "a.npy", "b.npy", "c.npy" }) do save_dots(name, count) end
  end)

  it("names each output after its input, and makes the folders", function()
    save_dots("scan.v2.NPY", 4)
    save_dots("100% {label}.npy", 5)
    assert.equal(0, shell("gzip b.npy").status)
    local result = run("a.npy b.npy.gz ./scan.v2.NPY 100* --level 0.5 -o out/{name}/{name}.stl")
    assert.same({ 0, "" }, { result.status, result.stderr })
    for name, count in pairs({ a = 1, b = 2, ["scan.v2"] = 4, ["100% {label}"] = 5 }) do
      assert.equal(8 * count, triangles(("out/%s/%s.stl"):format(name, name)))
    end
  end)

  it("takes a folder's whole name", function()
    assert(lfs.mkdir(folder .. "/study.npy"))
    for _, input in ipairs({ "study.npy", "study.npy//", "study.npy/." }) do
      assert.equal("study.npy.stl", command.records(run(input .. " -o {name}.stl --json").stdout)[1].output)
    end
  end)

  it("goes on after bad inputs, and gives a line of JSON for each", function()
    files.write(folder .. "/bad.npy", "not an array")
    local result = run("bad.npy a.npy absent.npy c.npy --level 0.5 -o out/{name}.stl --json")
    local records = command.records(result.stdout)
    assert.equal(1, result.status)
    assert.same({ "failed", "done", "failed", "done" }, column(records, "status"))
    assert.matches("absent.npy.*No such file", records[3].error)
    assert.is_number(records[4].seconds)
    assert.near(3 * math.sqrt(3), records[4].area, 1e-12) -- three octahedra
    assert.near(0.5, records[4].volume, 1e-12)
    records[4].seconds, records[4].area, records[4].volume = nil, nil, nil
    assert.same({ input = "c.npy", output = "out/c.stl", status = "done", level = 0.5, vertices = 18, triangles = 24 },
      records[4])
    assert.matches("bad.npy.*absent.npy.*2 of 4 inputs failed\n$", result.stderr)
    assert.same({ "a.stl", "c.stl" }, list("out"))
  end)

  it("goes on after an input that the crop misses, or an output that cannot be written", function()
    assert.equal(0, shell("mkdir -p out/b.stl").status)
    local records = command.records(run("?.npy --crop 4:,:,: --level .5 -o out/{name}.stl --json --resume").stdout)
    assert.same({ "failed", "failed", "done" }, column(records, "status"))
  end)

  it("writes valid JSON whatever a path holds", function()
    local lost = "\xef\xbf\xbd"
    for name, expected in pairs({
      ['q"\\\n\t\27\127'] = 'q"\\\n\t\27\127',
      ["é€😀"] = "é€😀",
      ["caf\xe9 \xc3\xa9\x80"] = "caf" .. lost .. " é" .. lost,
      ["\xc0\xaf\xed\xa0\x80\xf4\x90\x80\x80\xe2\x82"] = lost:rep(11),
    }) do
      save_dots(name .. ".npy", 1)
      local result = run(process.quote(name .. ".npy") .. " --level inf -o {name}.stl --json", { LC_ALL = "C.UTF-8" })
      local record = command.records(result.stdout)[1]
      assert.not_matches("%c", result.stdout:sub(1, -2))
      assert.same({ expected .. ".npy", { 0, 1 } }, { record.input, record.range })
      assert.is_true(files.exists(folder .. "/" .. name .. ".stl"))
    end
  end)

  it("fails when its results cannot be printed", function()
    local result = run("a.npy --level 0.5 -o a.stl --json >/dev/full")
    assert.equal(1, result.status)
    assert.matches("standard output: No space left", result.stderr)
  end)

  it("refuses clashing outputs before it writes any", function()
    assert.equal(0, shell("mkdir other && cp a.npy other/ && ln -s b.stl c.stl && ln -s b.npy a.ply").status)
    local before = list(".")
    for words, text in pairs({
      ["b.npy a.npy other/a.npy -o new/{name}.stl"] = '"a.npy" and "other/a.npy" would both write "new/a.stl"',
      ["a.npy a.npy -o {name}.stl"] = "would both write",
      ["a.npy b.npy -o {name}/../same.stl"] = "would both write",
      ["b.npy c.npy -o {name}.stl"] = 'would both write "c.stl"',
      ["a.npy b.npy -o {name}.stl --preview one.png"] = 'would both write "one.png"',
      ["a.npy b.npy -o {label}.stl --labels"] = "put {name} in it",
      ["a.npy b.npy -o {name}.ply"] = 'the output "a.ply" is the input "b.npy"',
    }) do
      local result = run(words)
      assert.equal(2, result.status)
      assert.matches(text, result.stderr, 1, true)
      assert.same(before, list("."))
    end
  end)

  describe("--labels", function()
    before_each(function() save_dots("seg.npy", 4, { 12, 3, 12, -1 }) end)

    it("writes a mesh for each label", function()
      local record = command.records(run("seg.npy --labels -o {name}/{label}.stl --json").stdout)[1]
      assert.same({ -1, 3, 12 }, column(record.labels, "label"))
      assert.same({ 8, 8, 16 }, { triangles("seg/-1.stl"), triangles("seg/3.stl"), triangles("seg/12.stl") })
      assert.equal(0, run("seg.npy --labels --largest -o {name}/{label}.stl").status)
      assert.equal(8, triangles("seg/12.stl"))
    end)

    it("does not let labels make two inputs write one file", function()
      save_dots("seg1.npy", 2, { 2, 2 })
      save_dots("seg.npy", 1, { 12 })
      local result = run("seg.npy seg1.npy --labels -o {name}{label}.stl")
      assert.equal(1, result.status)
      assert.matches('would both write "seg12.stl"', result.stderr, 1, true)
      assert.equal(8, triangles("seg12.stl"))
    end)

    it("resumes with the labels and pictures that are missing", function()
      local words = "seg.npy --labels -o out/{label}.stl --preview out/{label}.png --json --resume"
      assert.equal(0, run(words).status)
      local whole = list("out")
      assert.equal(6, #whole)
      assert.equal(0, shell("rm out/3.png out/12.stl").status)
      assert.same({ "skipped", "done", "done" }, column(command.records(run(words).stdout)[1].labels, "status"))
      assert.same(whole, list("out"))
      assert.equal("skipped", command.records(run(words).stdout)[1].status)
    end)

    it("draws all labels together, also those that it skips", function()
      assert.equal(0, run("seg.npy --labels -o {label}.stl --preview first.png").status)
      assert.equal(0, shell("rm 3.stl").status)
      assert.equal(0, run("seg.npy --labels -o {label}.stl --preview second.png --resume").status)
      assert.is_true(files.read(folder .. "/first.png") == files.read(folder .. "/second.png"))
    end)
  end)

  it("resumes without writing what is finished, but not without its preview", function()
    local words = "?.npy --level 0.5 -o {name}.stl --preview {name}.png --json --resume"
    assert.equal(0, run(words).status)
    assert.equal(0, shell("rm b.png").status)
    assert.same({ "skipped", "done", "skipped" }, column(command.records(run(words).stdout), "status"))
    assert.is_true(files.exists(folder .. "/b.png"))
  end)

  describe("when it is stopped", function()
    -- Stops the command at a moment when it has `out/b.stl` open under no name or a hidden one, and signals it.
    local function stop_while_writing(signal, preload)
      mc.save(mc.random.uniform({ 80, 80, 80 }, { seed = 1, dtype = "float32" }), folder .. "/b.npy")
      local result = shell(([[
        %s %s mesh ?.npy --level 0.5 -o out/{name}.stl --json >log & pid=$!
        until [ -s log ] || ! kill -0 $pid; do :; done
        while kill -STOP $pid && ! ls -l /proc/$pid/fd | grep -q '/out/[#.]'; do kill -CONT $pid; done
        kill -%s $pid; kill -CONT $pid; wait $pid
      ]]):format(preload or "", command.program, signal))
      assert.same({ "a.npy" }, column(command.records(files.read(folder .. "/log")), "input"))
      return result.status
    end

    for signal, number in pairs({ INT = 2, KILL = 9 }) do
      it("leaves no partial file after SIG" .. signal .. ", and resumes", function()
        assert.equal(128 + number, stop_while_writing(signal))
        assert.same({ "a.stl" }, list("out"))
        local records = command.records(run("?.npy --level 0.5 -o out/{name}.stl --json --resume").stdout)
        assert.same({ "skipped", "done", "done" }, column(records, "status"))
        assert.equal(84 + 50 * records[2].triangles, lfs.attributes(folder .. "/out/b.stl", "size"))
      end)
    end

    local mock = files.build .. "/spec/native/libno_unnamed_files.so"
    if files.exists(mock) then
      it("finishes the file first on a file system that has no unnamed files #nosanitize", function()
        assert.equal(130, stop_while_writing("INT", "LD_PRELOAD=" .. process.quote(mock)))
        assert.same({ "a.stl", "b.stl" }, list("out"))
      end)
    else
      pending("needs a build with MOONCUBE_TESTS to mock a file system")
    end
  end)

  describe("on a terminal", function()
    local function script(words) return "script -qec " .. process.quote("exec " .. command.program .. words) end

    it("shows a progress bar, and erases it before each result", function()
      local result = shell("TERM=xterm " .. script(" mesh a.npy b.npy --level 0.5 -o {name}.stl") .. " /dev/null")
      assert.equal(0, result.status)
      assert.matches("%[%-+%] 0/2  reading a.npy.*%[#+%-+%] 1/2, %d+:%d%d left  writing b.stl", result.stdout)
      local screen = result.stdout:gsub("[^\n]*\r\27%[K", "")
      assert.matches("^a.stl: [^\27\n]+\nb.stl: [^\27\n]+\n$", screen)
    end)

    it("ends at Ctrl-C in the middle of a call that would never return", function()
      assert.equal(0, shell("mkfifo b.stl").status)
      local typist = "(until grep -qs 'writing b.stl' screen; do sleep 0.01; done; printf '\\003')"
      local words = " mesh ?.npy --level 0.5 -o {name}.stl"
      assert.equal(130, shell(typist .. " | TERM=xterm " .. script(words) .. " -f screen").status)
      assert.is_false(files.exists(folder .. "/c.stl"))
    end)
  end)
end)
