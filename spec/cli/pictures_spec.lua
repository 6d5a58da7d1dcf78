local command = require "spec.support.command"
local files = require "spec.support.files"
local mc = require "mooncube"
local open_terminal = require "spec.support.hosts.terminal"
local process = require "spec.support.process"

describe("the command's pictures and progress", function()
  local folder, terminal
  local function run(words) return command.run(folder, words) end
  local function start(words)
    terminal = open_terminal(("cd %s; unset NO_COLOR; %s"):format(process.quote(folder), words))
  end
  local function ball(stretch)
    return mc.sample(function(x, y, z) return 8 - (x * x + y * y + (z / stretch) ^ 2):sqrt() end,
      { shape = 25, min = -12, max = 12, dtype = "float32", device = "cpu" })
  end

  before_each(function()
    folder = files.temp_dir()
    local scan = ball(1)
    scan.frame, scan.unit = "RAS", "mm"
    scan:save(folder .. "/ball.nii")
    scan:marching_cubes(0):save(folder .. "/ball.ply")
  end)
  after_each(function()
    if terminal then terminal:close() end
    terminal = nil
    files.clean_up()
  end)

  it("draws what volume:render does, and as text if the output is no terminal", function()
    mc.load_volume(folder .. "/ball.nii"):render(folder .. "/expected.png", { level = 2 })
    local result = run("info ball.nii --level 2 --preview a.png --show")
    assert.same({ 0, "" }, { result.status, result.stderr })
    assert.is_true(files.read(folder .. "/expected.png") == files.read(folder .. "/a.png"))
    assert.matches("axial, z = 0.*\n +R[^\n]*@[^\n]*L +R[^\n]*L +A[^\n]*P.* mm +level 2\n$", result.stdout)
    assert.is_nil(result.stdout:find("\27"))
    assert.is_nil(run("info ball.nii").stdout:find("axial"))
    assert.equal(2, run("info ball.nii --preview a.jpg").status)
  end)

  it("shows coloured blocks on a terminal, through info and in the REPL", function()
    if not files.exists(files.build .. "/libmooncube_screen.so") then return pending("needs chafa") end
    start(("%s info ball.ply; %s repl"):format(command.program, command.program))
    assert.matches("closed +yes.*\27%[[%d;]*48;[25];.*\226\150", terminal:expect("Ctrl-D leaves"))
    terminal:expect("> ")
    terminal:type('mc.load_volume("ball.nii"):show() print(6 * 7)\r')
    assert.matches("axial.*sagittal", (terminal:expect("\n42\n"):gsub("\27%[[%d;]*m", "")))
  end)

  it("shows pixels on a terminal that has them, but not through tmux #nosanitize", function()
    if not files.exists(files.build .. "/libmooncube_screen.so") then return pending("needs chafa") end
    files.write(folder .. "/show.lua", [[
      local ffi, SET_SIZE = require "ffi", 0x5414
      ffi.cdef "int ioctl(int fd, unsigned long request, ...);"
      assert(ffi.C.ioctl(1, SET_SIZE, ffi.new("uint16_t[4]", 24, 80, 800, 480)) == 0)
      require("mooncube").load_mesh("ball.ply"):show({ size = { 60, 40 } })
      print("shown")
    ]])
    local kinds = { "TERM=xterm-kitty", "TERM=xterm LC_TERMINAL=iTerm2", "TERM=foot", "TERM=tmux LC_TERMINAL=iTerm2" }
    start(("for names in '%s'; do env -i PATH=\"$PATH\" MOONCUBE_BUILD=%s $names %s run show.lua; done")
      :format(table.concat(kinds, "' '"), process.quote(files.build), command.program))
    local kitty, pixels = terminal:expect("shown\n"), ""
    assert.matches("^\27_Ga=T,f=32,s=60,v=40,c=6,r=2,", kitty)
    for chunk in kitty:gmatch(";([%w+/=]+)\27") do pixels = pixels .. require("mime").unb64(chunk) end
    mc.load_mesh(folder .. "/ball.ply"):render(folder .. "/expected.png", { size = { 60, 40 } })
    local shown = mc.from_string(pixels, { 40, 60, 4 }, { dtype = "uint8" }):slice({}, {}, { 1, 3 })
    assert.is_true(shown:eq(mc.load_image(folder .. "/expected.png")):all())
    assert.matches("^\27%]1337;File=inline=1;width=6;height=2;", terminal:expect("shown\n"))
    assert.matches('^\27P[%d;]*q"1;1;60;%d+#', terminal:expect("shown\n"))
    assert.matches("^\27%[[%d;]*m", terminal:expect("shown\n"))
  end)

  it("colours the labels of a preview", function()
    local data = mc.zeros({ 20, 10, 10 }, { dtype = "uint8" })
    data:slice({ 2, 9 }, { 2, 9 }, { 2, 9 }):assign(3)
    data:slice({ 12, 19 }, { 2, 9 }, { 2, 9 }):assign(8)
    mc.save(data, folder .. "/two.npy")
    mc.render(mc.label_meshes(data), folder .. "/expected.png")
    assert.equal(0, run("mesh two.npy --labels -o {label}.stl --preview a.png").status)
    assert.is_true(files.read(folder .. "/expected.png") == files.read(folder .. "/a.png"))
  end)

  it("draws A red where it lies outside B", function()
    ball(1.3):marching_cubes(0):save(folder .. "/tall.ply")
    for words, sign in pairs({ ["tall.ply ball.ply"] = 1, ["ball.ply tall.ply"] = -1 }) do
      assert.equal(0, run("compare " .. words .. " --preview a.png").status)
      local top = mc.load_image(folder .. "/a.png")[130][350]:totable()
      assert.is_true(sign * (top[1] - top[3]) > 40)
    end
  end)

  -- Nobody reads the pipe, so the command stays in one call.
  it("shows the stage of one input after a second, and then erases it", function()
    start(("mkfifo out.stl; exec %s mesh ball.nii -o out.stl"):format(command.program))
    assert.matches("^\27%[K\27%[%?7l%[[#-]+%] $", terminal:expect("writing out.stl, 1 s"):match("\27%[K[^K]*$"))
    assert.is_true(#files.read(folder .. "/out.stl") > 1000)
    assert.matches("\27%[K$", terminal:expect("out.stl: "))
    assert.equal(0, terminal:status())
  end)
end)
