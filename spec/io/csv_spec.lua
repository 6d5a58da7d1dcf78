local Random = require "spec.support.random"
local devices = require "spec.support.devices"
local fails = require "spec.support.fails"
local files = require "spec.support.files"
local mc = require "mooncube"

local path
setup(function() path = files.temp_dir() .. "/table.csv" end)

-- The columns as lists, with "nan" for NaN, and the names.
local function plain(columns, names)
  for name, column in pairs(columns) do
    columns[name] = mc.is_array(column) and column:totable() or column
    for row, cell in ipairs(columns[name]) do columns[name][row] = cell ~= cell and "nan" or cell end
  end
  return columns, names
end

local function load(text, options) return plain(mc.load_csv(files.write(path, text), options)) end

local function saved(columns, options)
  mc.save_csv(columns, path, options)
  return files.read(path)
end

describe("mc.save_csv", function()
  it("writes the named columns in their order, or all by name", function()
    local columns = { b = { "x", 'say "a,b"' }, a = { 0.1, -2 }, ["c d"] = { true, false } }
    assert.equal('a,b,"c d"\n0.1,"x",true\n-2,"say ""a,b""",false\n', saved(columns))
    assert.equal('b,a\n"x",0.1\n"say ""a,b""",-2\n', saved(columns, { names = { "b", "a" } }))
    assert.equal("a\n", saved({ a = {} }))
  end)

  it("keeps text from becoming a formula, and reads it back as it was", function()
    local texts = { "=1+1", " @x", "-5", "a;+b", "\t=c", "'=d", "it's", "a-b", 'x\n"=y', "" }
    local lines = { [["'=name",n]], [["'=1+1",1]], [["' @x",2]], [["'-5",3]], [["a;'+b",4]], '"\t\'=c",5', [["''=d",6]],
      [["it's",7]], [["a-b",8]], '"x', [['""=y",9]], '"",10', "" }
    assert.equal(table.concat(lines, "\n"), saved({ ["=name"] = texts, n = mc.arange(1, #texts) }))
    assert.same(texts, mc.load_csv(path)["=name"])
  end)

  it("marks text that looks like numbers by its quotes or, where those do not tell, by an apostrophe", function()
    assert.equal('"2020",code\n1,"007"\n', saved({ code = { "007" }, ["2020"] = { 1 } }))
    assert.equal('code\n"\'007"\n', saved({ code = { "007" } }))
    assert.equal('a,b\n"\'1,5",2\n', saved({ a = { "1,5" }, b = { 2 } }))
  end)

  it("writes any table so that it reads back as it was", function()
    local PIECES = { "", "1", "007", "1.234", "1,5", "true", "nan", "NA", "-", "'", '"', " ", "\t", "\n", "\r", ",",
      ";", "|", "#", "=", "x", "sep=", "\194\160", "\239\187\191" }
    local VALUES = { { 1, -2, 1.234, 1e300, math.huge, 2020 }, { true, false } }
    local random = Random.new(1)
    local function text() return random:pick(PIECES) .. (random:chance(0.4) and random:pick(PIECES) or "") end
    for _ = 1, 400 do
      local columns, names, rows, width = {}, {}, random:integer(0, 4), random:integer(1, 3)
      while #names < width do
        local name, values, list = text(), VALUES[random:integer(1, 4)], {}
        for row = 1, rows do list[row] = not values and text() or values[random:integer(1, #values)] end
        if name:find("%S") and not columns[name] then names[#names + 1], columns[name] = name, list end
      end
      local written = saved(columns, { names = names })
      assert.same({ columns, names }, { plain(mc.load_csv(path)) }, written)
    end
  end)

  devices.each(function(device)
    it("writes numbers that read back bit for bit", function()
      local wide = { min = -2 ^ 62, max = 2 ^ 62, seed = 1, device = device }
      local bits = mc.random.integers(500, wide) * 2 + 1
      local doubles, singles = bits:bitcast("float64"), bits:astype("int32"):bitcast("float32")
      local columns = {
        signed = bits, unsigned = bits:bitcast("uint64"), truth = bits:gt(0), rounded = bits:astype("float64"):flip(),
        double = mc.where(doubles:isnan(), -mc.inf, doubles), single = mc.where(singles:isnan(), -0.0, singles),
        half = mc.linspace(1, 999, 500, { dtype = "float16", device = device }),
      }
      mc.save_csv(columns, path, { async = true }):wait()
      local loaded = mc.load_csv(path, { device = device, async = true }):wait()
      for name, column in pairs(columns) do
        assert.equal(column.device, loaded[name].device)
        assert(column:tobytes() == loaded[name]:astype(column.dtype):tobytes(), name)
      end
    end)
  end)

  it("ignores the host's locale", function()
    finally(function() os.setlocale("C", "numeric") end)
    if not os.setlocale("de_DE.UTF-8", "numeric") then return pending("needs a German locale") end
    assert.equal("a\n1.234\n", saved({ a = { 1.234 } }))
    assert.equal(1.234, mc.load_csv(path).a[1])
  end)

  it("refuses what is no table, and leaves the file as it was", function()
    files.write(path, "old")
    fails('"b" has 1 rows, but "a" has 2', mc.save_csv, { a = { 1, 2 }, b = { 1 } }, path)
    fails("must have one axis", mc.save_csv, { a = mc.eye(2) }, path)
    fails('unknown column "c"', mc.save_csv, { a = { 1 } }, path, { names = { "c" } })
    fails("named twice", mc.save_csv, { a = { 1 } }, path, { names = { "a", "a" } })
    fails('a cell of "a" must be a string', mc.save_csv, { a = { "x", 1 } }, path)
    fails("zero byte", mc.save_csv, { a = { "x\0" } }, path)
    fails("1 to 65536 columns", mc.save_csv, {}, path)
    assert.equal("old", files.read(path))
  end)
end)

describe("mc.load_csv", function()
  local TABLE = { { name = { "a, b", "c" }, size = { 1234.5, -0.25 }, n = { 1, "nan" } }, { "name", "size", "n" } }
  for form, text in pairs({
    ["a clean file"] = 'name,size,n\n"a, b",1234.5,1\nc,-0.25,\n',
    ["semicolons and decimal commas"] = "name;size;n\r\na, b;1.234,5;1\r\nc;-0,25;\r\n",
    ["tabs in UTF-16"] = "\255\254" .. ("name\tsize\tn\ra, b\t1,234.5\t1\rc\t-.25\tNA"):gsub(".", "%0\0"),
    ["a sep= line after a BOM"] = "\239\187\191sep=:\nname:size:n\na, b:1\194\160234,5:1\nc:\226\136\1460,25:#N/A\n",
    ["quotes on everything"] = '"name","size","n"\n"a, b","1\'234.5","1"\n"c","-2.5E-1",""\n',
    ["titles and empty rows"] = "Sizes, in mm;;\nYear:;2024;\n;;\nname;size;n\n;;\na, b;1234,5;1\n\nc;-0,25;\n;;\n",
    ["comments"] = '# one, two, three\nname,size,n\n-,,--\n"a, b",1234.5,1\n# more\nc,-0.25,-\n',
    ["spaces, spare separators and a short row"] = 'name | size | n |\n "a, b" | +1234.5 | 1 |\nc | -0.25\n',
  }) do
    it("reads " .. form, function() assert.same(TABLE, { load(text) }) end)
  end

  it("takes the decimal mark from any number that shows it", function()
    assert.same({ a = { 1234 }, b = { 0.5 } }, (load("a;b\n1.234;0,5\n")))
    assert.same({ a = { 1.234, 12.5 } }, (load("a\n1.234\n12.5\n")))
    assert.same({ a = { 1234567, 1234 } }, (load('a\n"12,34,567"\n"1,234"\n')))
    assert.same({ a = { 1.234 }, b = { 2 } }, (load("a,b\n1.234,2\n")))
  end)

  it("names a column by its place, and keeps text and long integers whole", function()
    assert.same({ { ["1"] = { 0, 1 }, a = { '5" pipe', "12%" } }, { "1", "a" } }, { load(',a\n0,5" pipe\n1,12%\n') })
    assert.same({ a = { 1, 2 }, ["2"] = { "nan", 7 }, c = { 3, 4 } }, (load("a,,c\n1,,3\n2,7,4\n")))
    assert.same({ x = { 1, 2 } }, (load("A title\nx\n1\n2\n")))
    assert.same({ id = { "9007199254740993", "" }, n = { 1, 2 } }, (load("id,n\n9007199254740993,1\n,2\n")))
    assert.same({ a = { "1.2.3", "0x10", "1e", "1,23,4" } }, (load('a\n1.2.3\n0x10\n1e\n"1,23,4"\n')))
  end)

  it("keeps a record that is only quotes, and tells quoted text from quoted numbers", function()
    assert.same({ a = { 1, "nan", 2 } }, (load('a\n1\n""\n2\n')))
    assert.same({ a = { 1, 3 }, b = { 2, 4 } }, (load('a,b\n1,2\n""\n3,4\n')))
    assert.same({ a = { "007" }, b = { 1234.5 }, c = { 1 } }, (load('a,b,c\n"007","1,234.5",1\n')))
    fails("numbers in place of names", load, '"1",5\n"2",6\n')
    fails("numbers in place of names", load, '"1","5"\n"2","6"\n')
  end)

  it("names what is ambiguous, and takes the option that settles it", function()
    for _, case in ipairs({
      { "a;b\n1.234;1\n", 'line 2 has "1.234" in column "a"', { decimal = "," }, { a = { 1234 }, b = { 1 } } },
      { 'a\n"1,234"\n', "decimals or for thousands", { decimal = "," }, { a = { 1.234 } } },
      { "1,2\n3,4\n", "numbers in place of names", { header = false }, { ["1"] = { 1, 3 }, ["2"] = { 2, 4 } } },
      { "k,2020\nx,4\n", "header = 1", { header = 1 }, { k = { "x" }, ["2020"] = { 4 } } },
      { "x\n1,5\n2,5\n", "decimal commas", { separator = ";" }, { x = { 1.5, 2.5 } } },
      { "x y\n1 200\n3 400\n", "only spaces between", { separator = ";" }, { ["x y"] = { 1200, 3400 } } },
      { "a\n007\n2\n?\n", 'line 4 has "?" among the numbers', { text = { "a" } }, { a = { "007", "2", "?" } } },
      { "By,me\na,b,c\nx,y,z\n", "either line 1 or line 2", { header = 2 }, { a = { "x" }, b = { "y" }, c = { "z" } } },
    }) do
      fails(case[2], load, case[1])
      assert.same(case[4], (load(case[1], case[3])))
    end
  end)

  it("does not take a last row of totals for data unless it is told to", function()
    local text = "organ;volume;count\nliver;1,5;1\nspleen;2;2\n"
    for _, last in ipairs({ "Total;3,5;3\n", '"TOTAL:";;3\n\n# end\n', "Summe;3,5;words", "Total :;3,5;3",
      "Total (2 rows);3,5;3", "Subtotal;3,5;3" }) do
      fails("line 4 looks like a total", load, text .. last)
      assert.same(load(text), (load(text .. last, { total = "skip" })))
    end
    assert.same({ 1, 2, 3 }, load(text .. "Total;3,5;3\n", { total = "keep" }).count)
    assert.same({ 1, 2 }, load("n,v\n1,4\n2,5\nTotal,9\n", { total = "skip" }).n)
    assert.same({ 1, 2, 5, 8 }, load(text .. "total;1;5\ntotally;1;8\n", { total = "skip" }).count)
  end)

  it("does not take subtotals for data unless it is told to", function()
    local records = "side,organ,count\nleft,lung,1\n,kidney,2\nright,lung,4\n"
    for _, label in ipairs({ "Subtotal", "Sub-total: %s", "%s Total", "Total %s", "%s Ergebnis", "(blank) Total" }) do
      local text = ("side,organ,count\nleft,lung,1\n,kidney,2\n%s,,3\nright,lung,4\n%s,,4\nGrand Total,,7\n")
        :format(label:format("left"), label:format("right"))
      fails("line 4 looks like a total", load, text)
      assert.same(load(records), (load(text, { total = "skip" })))
      assert.same({ 1, 2, 3, 4, 4, 7 }, load(text, { total = "keep" }).count)
    end
    fails("line 4 looks like a total", load, "count,side\n1,left\n2,left\n3,left Total\n")
    local nested = "a;b;n\nx;p;0,33\nx;p;0,33\nx;Subtotal;0,67\nx;q;1,5\nx;Subtotal;1,5\nx Sum;;2,17\ny;p;0\ny Sum;;0\n"
    assert.same({ 0.33, 0.33, 1.5, 0 }, load(nested .. "Grand Sum;;2,17\n", { total = "skip" }).n)
  end)

  it("keeps records that only sound like sums", function()
    local text = "test,year,value\nBilirubin,2020,1\nBilirubin total,2020,2\nSubtotal,2020,7\nsoma (left),2020,4\n"
    assert.same({ 1, 2, 7, 4 }, load(text).value)
    assert.same({ 1, 2, 7, 4 }, load(text .. "Total,,14\n", { total = "skip" }).value)
    local values = { 1, 2, 3, 5, 9, 4, 2 } -- the third is the sum of the first two
    assert.same(values, load("kind,value\n" .. ("net result,%d\n"):rep(7):format(unpack(values))).value)
  end)

  it("refuses a damaged file, and one past its limits", function()
    for text, message in pairs({
      [""] = "the file is empty",
      ["a,b\n1,2\n3,4,5\n6,7\n"] = "line 3 has 3 cells for 2 columns",
      ["a,b,c\n1,2,3\n4,5"] = "cut short",
      ["a,b\n1,2\nSource: me\n"] = "line 3 has 1 cell",
      ['a,b\n"x\ny",1\n"z,2\n'] = "line 4 has a quote that does not end",
      ['a,b\n"x"y,1\n"z",2\n'] = "line 2 has text after a closing quote",
      ["a,a\n1,2\n"] = 'two columns "a"',
      ["a;b\n1.5;1\n2,5;1\n"] = "keep to one decimal mark",
      ["PK\3\4\0\0"] = "not text",
      ["a\n" .. ("x"):rep(2 ^ 20 + 1)] = "more than 1 MiB",
      [("a,"):rep(2 ^ 16) .. "a\n"] = "more than 65536 cells",
      ["a,b" .. (","):rep(60000) .. "\n" .. ("1,2\n"):rep(100)] = "leave out most",
    }) do
      fails(message, load, text)
    end
    fails('unknown column "c"', load, "a\n1\n", { text = { "c" } })
    fails("does not go with `decimal`", load, "a\n1.5\n", { decimal = "," })
  end)
end)
