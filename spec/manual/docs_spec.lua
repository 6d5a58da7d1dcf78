-- The manual and the demo work as written.
local devices = require "spec.support.devices"
local files = require "spec.support.files"
local kinds = require "mooncube.help.kinds"
local mc = require "mooncube"
local process = require "spec.support.process"

local pages = { "README.md", "CHANGELOG.md" }
for _, folder in ipairs({ "docs/guides/", "docs/reference/", "docs/internals/" }) do
  for _, name in ipairs(files.list(folder)) do pages[#pages + 1] = folder .. name end
end

-- The anchors that a page's headings get on GitHub.
local function anchors_of(text)
  local anchors = {}
  for heading in ("\n" .. text):gsub("```.-```", ""):gmatch("\n#+ ([^\n]+)") do
    anchors[heading:lower():gsub("[^%w_ -]", ""):gsub(" ", "-")] = true
  end
  return anchors
end

-- The fenced Lua blocks of a page: each a list of lines, with the number of the `first` and whether it needs a `gpu`.
local function blocks_of(text)
  local blocks, block, number = {}, nil, 0
  for line in (text .. "\n"):gmatch("(.-)\r?\n") do
    number = number + 1
    if not block then
      block = line:find("^%s*```%s*lua%f[%W]") and { first = number + 1 }
    elseif line:find("^%s*```") then
      blocks[#blocks + 1], block = block, nil
    else
      block[#block + 1] = line
      block.gpu = block.gpu or line:gsub("%-%-.*", ""):find("[\"']cuda") ~= nil
    end
  end
  assert(not block, "a Lua block is not closed")
  return blocks
end

-- One script, so that a block sees the locals of those before it. Lines keep their numbers on the page.
local function script_of(blocks, with_gpu)
  local lines = { 'local mc = require "mooncube"' }
  for _, block in ipairs(blocks) do
    if with_gpu or not block.gpu then
      while #lines < block.first - 1 do lines[#lines + 1] = "" end
      for _, line in ipairs(block) do lines[#lines + 1] = line end
      lines[#lines + 1] = "do end" -- so that a block that starts with "(" does not continue this one
    end
  end
  return table.concat(lines, "\n")
end

local function run(page, blocks, with_gpu)
  local script = files.write(files.temp_dir() .. "/" .. page:match("[^/]+$"), script_of(blocks, with_gpu))
  local result = process.run({ process.luajit, script }, { cwd = files.temp_dir() })
  assert.equal(0, result.status, result.output)
end

describe("the runner of examples", function()
  local page = "# Title\n```lua\nlocal x = 41\n```\n```lua\nx = 'cuda'\n```\n```sh\nls\n```\n```lua\nerror(x + 1)\n```"

  it("shares locals, leaves out GPU blocks and fails at the page's line", function()
    assert.error_matches(function() run("page.md", blocks_of(page), false) end, "page%.md:12: 42")
  end)
end)

for _, page in ipairs(pages) do
  describe(page, function()
    local text = files.read(page)
    local blocks, for_cpu, for_gpu = blocks_of(text), false, false
    for _, block in ipairs(blocks) do
      for_cpu, for_gpu = for_cpu or not block.gpu, for_gpu or block.gpu
    end

    if for_cpu then it("has examples that run", function() run(page, blocks, false) end) end
    if for_gpu then
      devices.on_gpu("with a GPU", function()
        it("has examples that run", function() run(page, blocks, true) end)
      end)
    end

    it("links to files and headings that exist #nosanitize", function()
      local prose = text:gsub("```.-```", ""):gsub("`.-`", "")
      for target, anchor in prose:gmatch("%]%(([^)#:]*)#?([^):]*)%)") do
        local path = target == "" and page or page:gsub("[^/]+$", "") .. target
        assert.is_true(files.exists(path), target)
        if anchor ~= "" then assert.is_true(anchors_of(files.read(path))[anchor], target .. "#" .. anchor) end
      end
    end)

    if page:find("^docs/") then
      it("is in the README's table of pages #nosanitize", function()
        assert.truthy(files.read("README.md"):find("](" .. page .. ")", 1, true))
      end)
    end
  end)
end

describe("the manual #nosanitize", function()
  it("names every public function and method", function()
    local named, missing = {}, {}
    for _, page in ipairs(pages) do
      for code in files.read(page):gsub("```", "`"):gmatch("`(.-)`") do
        for word in code:gmatch("[%w_]+") do named[word] = true end
      end
    end
    local function visit(members)
      for name, value in pairs(members) do
        if type(value) == "table" then visit(value) end
        if not named[name] then missing[#missing + 1] = name end
      end
    end
    visit(mc)
    for _, kind in ipairs(kinds.all) do visit(kind.methods) end
    assert.same({}, missing)
  end)
end)

describe("the version #nosanitize", function()
  it("is the same in the library, the rockspec and the changelog", function()
    local name = ("mooncube-%s-1.rockspec"):format(mc.version)
    assert.same({ name }, files.list("rockspec"))
    assert.equal(mc.version .. "-1", files.read("rockspec/" .. name):match('\nversion = "(.-)"'))
    assert.equal(mc.version, files.read("CHANGELOG.md"):match("\n## (%d%S*)"))
  end)
end)

describe("examples/demo.lua", function()
  it("saves the closed mesh that it reports", function()
    local path = files.temp_dir() .. "/demo.stl"
    local output = process.check({ process.luajit, "examples/demo.lua", path })
    local triangles = tonumber((assert(output:match("(%d+) triangles, closed"), output)))
    assert.is_true(triangles > 100000)
    assert.equal(84 + 50 * triangles, #files.read(path))
  end)
end)

describe("docs/images/speed.svg", function()
  it("is what tools/speed_chart.lua makes of the figures", function()
    local chart = process.check({ process.luajit, "tools/speed_chart.lua" })
    assert.matches("mesh/mri", chart)
    assert.equal(chart, files.read("docs/images/speed.svg"))
  end)
end)

describe("docs/reference/operations.md", function()
  it("is what tools/operations_page.lua makes of the table of operations", function()
    local page = process.check({ process.luajit, "tools/operations_page.lua" })
    assert.equal(page, files.read("docs/reference/operations.md"))
  end)
end)
