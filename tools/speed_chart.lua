---Prints the chart of docs/internals/performance.md from that page's table for the CPU.
---usage: tools/lua tools/speed_chart.lua > docs/images/speed.svg
local LEFT, TOP, ROW, UNIT, WIDTH = 150, 30, 22, 30, 800
local INK, FASTER, SLOWER = "#444", "#2b6cb0", "#c05621"

local page = assert(io.open("docs/internals/performance.md")):read("*a")
local rows = {}
for name, peer, ratio in page:match("\n## CPU\n(.-)\n#"):gmatch("\n| `(%S+)` | [^|]+ | ([^|]+) | [^|]+ | ([%d.]+) |") do
  rows[#rows + 1] = { name = name, peer = peer, ratio = ratio }
end

---@param x number
---@param y number
---@param anchor string
---@param words string
local function label(x, y, anchor, words)
  print(('<text x="%.0f" y="%.0f" text-anchor="%s">%s</text>'):format(x, y, anchor, words))
end

local height = TOP + ROW * #rows + 10
print(('<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" font-family="sans-serif" font-size="13" fill="%s">')
  :format(WIDTH, height, INK))
print('<rect width="100%" height="100%" fill="white"/>')
label(LEFT, 18, "start", "Times the speed of the fastest peer, on the CPU. The line is level with it.")
for n, row in ipairs(rows) do
  local y, length = TOP + (n - 1) * ROW, UNIT * row.ratio
  label(LEFT - 8, y + 14, "end", row.name)
  print(('<rect x="%d" y="%d" width="%.0f" height="%d" fill="%s"/>')
    :format(LEFT, y + 2, length, ROW - 6, tonumber(row.ratio) >= 1 and FASTER or SLOWER))
  label(LEFT + math.max(length, UNIT) + 6, y + 14, "start", ("%s x %s"):format(row.ratio, row.peer))
end
print(('<path d="M%d %dV%d" stroke="%s"/>\n</svg>'):format(LEFT + UNIT, TOP, height - 10, INK))
