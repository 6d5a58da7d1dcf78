-- The viewer's page, in one headless browser.
local Browser = require "spec.support.browser"
local command = require "spec.support.command"
local files = require "spec.support.files"
local mc = require "mooncube"
local process = require "spec.support.process"
local socket = require "socket"
local viewer = require "spec.support.viewer"

local MARKUP = "<img src=x onerror=document.title=1>"
local ATLAS = MARKUP .. "'.npy"
local ENTER, LEFT = "\xee\x80\x87", "\xee\x80\x92" -- WebDriver's

-- How many pixels of a canvas are covered, how many of those are red, green and orange, and their mean x.
local PIXELS = [[((source) => {
  const context = new OffscreenCanvas(source.width, source.height).getContext("2d");
  context.drawImage(source, 0, 0);
  const { data } = context.getImageData(0, 0, source.width, source.height);
  const found = { covered: 0, red: 0, green: 0, orange: 0, x: 0 };
  for (let at = 0; at < data.length; at += 4) {
    const [r, g, b, opacity] = data.subarray(at, at + 4);
    if (opacity < 255) continue;
    found.covered++;
    found.x += (at / 4) % source.width;
    found.red += r > 3 * g && r > 3 * b;
    found.green += g > 3 * r && g > 3 * b;
    found.orange += r > g + 40 && g > b + 40;
  }
  return { ...found, x: found.x / found.covered };
})($(arguments[0]))]]

describe("the page of mooncube view #nosanitize", function()
  if not Browser.is_installed() then return pending("needs chromium and chromium-driver") end
  if not viewer.is_built() then return pending("needs libmicrohttpd") end
  local folder, downloads, server, browser, ball

  local function settle() browser:await("/ready|failed/.test(document.body.dataset.state) && !$('.stale')") end
  local function pixels(selector)
    browser:await("true")
    return browser:value(PIXELS, selector or "#surface")
  end
  local function triangles() return tonumber((browser:text("#triangles"):gsub(",", ""))) end
  local function open_input(number)
    browser:click(("#input option:nth-child(%d)"):format(number))
    settle()
  end

  -- Gives the path of the download, once the command that the page shows has written the same bytes.
  local function download(name)
    browser:await("!$('#download').disabled")
    browser:click("#download")
    process.check(command.program .. browser:text("#command"):match("^mooncube(.*)"), { cwd = folder })
    local saved
    for _ = 1, 500 do
      for _, other in ipairs(files.list(downloads)) do saved = other:sub(-4) == name:sub(-4) and other or saved end
      if not saved then socket.sleep(0.02) end
    end
    assert(saved, table.concat(files.list(downloads), " ") .. table.concat(browser:errors(), "\n"))
    assert.is_true(files.read(downloads .. "/" .. saved) == files.read(folder .. "/" .. name))
    return folder .. "/" .. name
  end

  setup(function()
    folder, downloads = files.temp_dir(), files.temp_dir()
    ball = mc.sample(function(x, y, z) return 10 - mc.sqrt(x * x + y * y + z * z) end,
      { shape = 13, min = -6, max = 6, dtype = "float32" })
    ball:save(folder .. "/ball.nrrd")
    local blocks = mc.zeros({ 18, 10, 10 }, { dtype = "uint8" })
    for label = 1, 2 do blocks:slice({ 8 * label - 6, 8 * label + 1 }, { 2, 9 }, { 2, 9 }):assign(label) end
    mc.save(blocks, folder .. "/" .. ATLAS)
    files.write(folder .. "/names.txt", '1 255 0 0 1 1 1 "</script>' .. MARKUP .. '"\n2 0 255 0 1 1 1 "plain"\n')
    mc.marching_cubes(ball, 3):save(folder .. "/open.stl")
    server = viewer.start(folder, "ball.nrrd " .. process.quote(ATLAS) .. " open.stl no.nii --names names.txt")
    browser = Browser.start(downloads)
  end)

  teardown(function()
    if browser then browser:stop() end
    assert.same({ 0, "" }, { server.stop() })
  end)

  it("draws the surface, and its contour on three slices", function()
    browser:open(server.address:gsub("127%.0%.0%.1", "localhost"))
    settle()
    assert.equal(#mc.marching_cubes(ball, ball:level()).faces, triangles())
    assert.is_true(pixels().covered > 10000)
    for place = 1, 3 do assert.is_true(pixels(("figure:nth-child(%d) canvas"):format(place)).orange > 20) end
    assert.same({}, browser:errors())
  end)

  it("follows the slider, and downloads what its command makes", function()
    local before = pixels().covered
    browser:drag("#level", "mouse", { 0, 0, 40, 0 })
    settle()
    local expected = mc.marching_cubes(ball, tonumber(browser:value("$('#level').value")))
    assert.same({ #expected.faces, "✓ Printable" }, { triangles(), browser:text("#verdict") })
    assert.near(expected:volume(), tonumber(browser:text("#volume")), 0.1)
    assert.is_true(pixels().covered < 0.8 * before)
    assert.is_true(browser:value("performance.getEntriesByType('resource').some(({ name }) => /draft/.test(name))"))
    browser:type("[data-key=triangles]", "60" .. ENTER)
    settle()
    assert.equal(60, #mc.load_mesh(download("ball.stl")).faces)
  end)

  it("tells of a wrong setting, and of an input that it cannot read", function()
    browser:type("[data-key=smooth]", "<b>" .. ENTER)
    settle()
    assert.matches('%-%-smooth must be .*got "<b>"', browser:text("#problem"))
    assert.is_true(browser:value("$('#download').disabled"))
    open_input(4)
    assert.matches("no%.nii", browser:text("#problem"))
    browser:errors()
  end)

  it("opens a mesh", function()
    open_input(3)
    assert.same({ "Not printable", "not closed" }, { browser:text("#verdict"), browser:text("#volume") })
    assert.same({ true, true, true }, browser:value("['#levels', '#slices', '#problem'].map((id) => $(id).hidden)"))
  end)

  it("keeps names as text, and hides a label on the screen and in the download", function()
    open_input(2)
    assert.equal("</script>" .. MARKUP, browser:text("#part-list span"))
    assert.same({ 0, ATLAS .. " – mooncube" }, browser:value("[document.images.length, document.title]"))
    local both, before = triangles(), pixels()
    assert.is_true(before.red > 1000 and before.green > 1000)
    browser:click("#part-list input")
    assert.same({ 0, both / 2 }, { pixels().red, triangles() })
    local scene = mc.load_scene(download(MARKUP .. "'.glb"))
    assert.same({ 1, "plain" }, { #scene, scene[1].name })
    assert.same({}, browser:errors())
  end)

  it("shows nothing to a wrong token", function()
    browser:open(server.address:gsub("%x/$", "z/"))
    assert.equal("Open the whole address that mooncube view printed.", browser:text("body"))
    browser:errors()
  end)

  it("works from the one file of --html, and turns, zooms, pans and clips", function()
    local result = command.run(folder, "view --names names.txt --html page.html " .. process.quote(ATLAS))
    assert.same({ 0, "" }, { result.status, result.stderr })
    assert.is_nil(files.read(folder .. "/page.html"):find("onerror"))
    browser:open("file://" .. folder .. "/page.html")
    settle()
    assert.same({ "</script>" .. MARKUP, "✓ Printable" }, { browser:text("#part-list span"), browser:text("#verdict") })
    browser:click("[data-view=front]")
    local front = pixels()
    assert.near(front.red, front.green, 0.02 * front.red)
    browser:drag("#surface", "touch", { -60, 0, -30, 0 }, { 60, 0, 30, 0 })
    local small = pixels()
    assert.near(front.covered / 4, small.covered, 0.02 * front.covered)
    browser:drag("#surface", "touch", { 0, -50, 40, -50 }, { 0, 50, 40, 50 })
    assert.near(small.x + 40, pixels().x, 3)
    browser:drag("#surface", "mouse", { 0, 0, 90, 0 })
    local turned = pixels()
    assert.is_true(turned.red > 1.3 * turned.green)
    browser:type("#surface", LEFT:rep(12))
    turned = pixels()
    assert.is_true(turned.green > 1.3 * turned.red)
    browser:type("#surface", ("]"):rep(40))
    assert.is_true(pixels().covered < 0.7 * turned.covered)
    assert.same({}, browser:errors())
  end)
end)
