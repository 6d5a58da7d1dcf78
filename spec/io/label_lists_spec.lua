local files = require "spec.support.files"
local mc = require "mooncube"

describe("mc.load_labels", function()
  local folder
  before_each(function() folder = files.temp_dir() end)

  local function load(text, name)
    local path = folder .. "/" .. (name or "labels.txt")
    files.write(path, text)
    return mc.load_labels(path)
  end

  local function label(value, name, color) return { index = 1, value = value, name = name, color = color } end
  local TWO = { [2] = label(2, "Left-Lobe", { 245, 0, 7 }), [1017] = label(1017, "17_b", { 0, 255, 30 }) }

  local LISTS = {
    FreeSurfer = "#$Id: LUT$\n\n#No. Label Name:   R   G   B   A\n0   Unknown   0 0 0 0\n"
      .. "2\tLeft-Lobe    245 0   7   0 # a remark\n# more\n1017 17_b 0 255 30 0\n",
    ["ITK-SNAP"] = '######\n# ITK-SnAP Label Description File\n    0  0 0 0  0  0  0  "Clear Label"\n'
      .. '    2  245    0    7     0.5  1  1    "Left-Lobe"\n 1017  0 255 30  1  1  0    "17_b"\n',
    Slicer = "# Color table file a.ctbl\n# 3 values\n0 Background 0 0 0 0\n2 Left-Lobe 245 0 7 255\n"
      .. "1017 17_b 0 255 30 255\n",
    ["Slicer's CSV"] = '"LabelValue","Name","Color_R","Color_G","Color_B","Color_A","Type_CodeMeaning"\n'
      .. '1017,"17_b",0,255,30,255,"Lobe, left"\n2,Left-Lobe,245,0,7,255,\n',
    ["a spreadsheet"] = "My atlas;;;;\n;;;;\nname; colour b ;LABEL VALUE;Color_G;Color_R\nLeft-Lobe;7;2.0;0;245\n"
      .. "17_b;30;1017;255;0;;\n;;;;\n",
    ["tabs"] = "\tindex\tname\tcolor\n\t2\tLeft-Lobe\t#F50007\n\t1017\t17_b\t#00ff1e\n",
    ["commas alone"] = "2,Left-Lobe,245,0,7\n1017, 17_b, 0, 255, 30\n",
  }

  for program, text in pairs(LISTS) do
    it("reads " .. program .. ", however it was saved", function()
      assert.same(TWO, load(text))
      assert.same(TWO, load("\xef\xbb\xbf" .. text:gsub("\n", "\r\n")))
      assert.same(TWO, load((text:gsub("\n", " \r"):sub(1, -2))))
      assert.same(TWO, load("Labels of the study\n\n" .. text:gsub("\n", "\n\n")))
    end)
  end

  it("reads MRIcron's names, with the colours beside them", function()
    local text = "1 Precentral_L 2001\r\n255 Vermis_10 9170\r\n300 Other 1\r\n\r\n"
    assert.same({ label(1, "Precentral_L"), [255] = label(255, "Vermis_10"), [300] = label(300, "Other") }, load(text))
    local ramp = {}
    for byte = 0, 767 do ramp[byte + 1] = string.char((byte + math.floor(byte / 256) * 10) % 256) end
    assert.same(label(3, nil, { 3, 13, 23 }), load(table.concat(ramp), "labels.lut")[3])
    local labels = load(text)
    assert.same({ { 1, 11, 21 }, { 255, 9, 19 } }, { labels[1].color, labels[255].color, labels[300].color })
    assert.same(TWO, load(LISTS.Slicer))
    ramp[2], ramp[258], ramp[514] = "\0", "\0", "\0"
    assert.same(label(1), load(table.concat(ramp), "labels.lut")[1])
    assert.same(label(1, "Precentral_L"), load(text)[1])
  end)

  it("keeps all of a name", function()
    local function names(text)
      local labels = load(text)
      return { labels[1].name, labels[2].name }
    end
    assert.same({ "Area 4", "Area 6" }, names("1 Area 4\n2 Area 6\n"))
    assert.same({ "Tooth #3", "Hémisphère (a, b)" }, names("1\tTooth #3\n2\tHémisphère (a, b)\n"))
    assert.same({ '<b>"a" & # b</b>', "9" }, names('1 1 2 3 1 1 1 "<b>"a" & # b</b>"\n2 1 2 3 1 1 1 "9"\n'))
    assert.same({ 'a "b", c', "=1+1" }, names('LabelValue,Name\n1,"a ""b"", c"\n2,=1+1\n'))
    assert.same({ "left lobe", "Area 4" }, names('1 left lobe 1 2 3 0\n2 "Area 4" 1 2 3 0\n'))
  end)

  it("refuses what is ambiguous or damaged, and names the line", function()
    for text, message in pairs({
      ["1 a 1 2 3 0\n2 Area 4 1 2 3 0\n"] = 'line 2, "2 Area 4 1 2 3 0", has 5 numbers after the name, where line 1',
      ["1 a 1 2 3 0\n\n2 b 1 2\n"] = "line 3, .* has no colour",
      ["l a 1 2 3 0\n2 b 1 2 3 0\n"] = "line 1, .* does not start with a label's number",
      ["1 a\nb\n"] = "line 2, .* does not start",
      ["LabelValue,Name\n#REF!,a\n2,b\n"] = "line 2, .* no whole number",
      ["1.5 a\n"] = "no whole number",
      ["1 a 1 2 256 0\n"] = "from 0 to 255",
      ["1 a 0.5 0.5 1 1\n"] = "from 0 to 255",
      ["1 0.5 0.5 1 name\n"] = "is neither",
      ["1 a\n1 b\n"] = "line 2, .* lists label 1 otherwise than line 1",
      ['LabelValue,Name\n1,"a\n'] = "line 2, .* quote that does not end",
      ["LabelValue,Name,Color_R,Color_G,Color_B\n1,a,b,1,2,3\n"] = "6 fields for 5 headings",
      ["LabelValue,Name,Color_R\n1,a,1\n"] = "each of red, green and blue",
      ["1 caf\xe9\n"] = "line 1, .* is not UTF%-8",
      ["\xff\xfe1\0 \0a\0"] = "UTF%-16",
      ["# nothing\n"] = "no line lists a label",
      [""] = "no line lists a label",
      ["1 " .. ("a"):rep(9000)] = "longer than 8192",
      [("\n"):rep(2 ^ 18)] = "at most 131072 lines",
    }) do
      assert.error_matches(function() load(text) end, 'load_labels: cannot read ".*labels.txt": .*' .. message)
    end
    assert.error_matches(function() mc.load_labels(folder .. "/absent") end, '/absent": No such file')
    assert.error_matches(function() mc.load_labels(folder) end, "directory")
  end)

  it("names and colours the meshes of a volume", function()
    local volume = mc.volume(mc.array({ { { 2, 0, 1017 } } }))
    volume.labels = load(LISTS.FreeSurfer)
    local part = mc.label_meshes(volume)[1017]
    assert.same({ "17_b", { 0, 255, 30 } }, { part.name, part.color })
  end)
end)
