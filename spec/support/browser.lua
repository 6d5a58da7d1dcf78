-- Drives headless Chromium through WebDriver. It can resolve no name but localhost.
local dkjson = require "dkjson"
local process = require "spec.support.process"
local viewer = require "spec.support.viewer"

local Browser = {}
Browser.__index = Browser

local ELEMENT = "element-6066-11e4-a52e-4f735466cecf" -- the key by which WebDriver marks one

function Browser.is_installed() return process.run("command -v chromium && command -v chromedriver").status == 0 end

function Browser:call(method, path, arguments)
  local body = method == "POST" and dkjson.encode(setmetatable(arguments or {}, { __jsontype = "object" })) or nil
  local answer = viewer.request(self.port, self.session .. path, { method = method, body = body })
  assert(answer.status == 200, answer.body)
  return dkjson.decode(answer.body).value
end

-- Its profile and its downloads go to `folder`.
function Browser.start(folder)
  local driver = process.start("chromedriver --port=0", { env = { TMPDIR = folder, HOME = folder } })
  local self = setmetatable({ driver = driver, session = "/session" }, Browser)
  repeat self.port = assert(driver.output:read()):match("successfully on port (%d+)") until self.port
  local switches = {
    "--headless", "--window-size=900,640", "--use-angle=swiftshader", "--enable-unsafe-swiftshader",
    "--disable-dev-shm-usage", "--disable-background-networking", "--disable-component-update", "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
    process.check("id -u") == "0\n" and "--no-sandbox" or nil, -- Chromium has none for root
  }
  local wanted = { ["goog:chromeOptions"] = { args = switches }, ["goog:loggingPrefs"] = { browser = "SEVERE" } }
  local started, outcome = pcall(self.call, self, "POST", "", { capabilities = { alwaysMatch = wanted } })
  if not started then error(outcome .. select(2, driver.stop()), 0) end
  self.session = "/session/" .. outcome.sessionId
  self:call("POST", "/goog/cdp/execute",
    { cmd = "Browser.setDownloadBehavior", params = { behavior = "allow", downloadPath = folder } })
  return self
end

function Browser:stop()
  pcall(self.call, self, "DELETE", "")
  self.driver.stop("TERM")
end

function Browser:open(url) self:call("POST", "/url", { url = url }) end

-- The value of a JavaScript expression, in which `$` finds an element. A promise is waited for.
function Browser:value(expression, ...)
  local script = "const $ = (selector) => document.querySelector(selector); return " .. expression
  return self:call("POST", "/execute/sync", { script = script, args = { ... } })
end

-- Waits until the expression is true, and then for a frame to be drawn.
function Browser:await(expression)
  self:value(("new Promise((done) => { const look = () => (%s) ? requestAnimationFrame(() => setTimeout(done)) "
    .. ": setTimeout(look, 20); look(); })"):format(expression))
end

function Browser:text(selector) return self:value("$(arguments[0]).textContent", selector) end

function Browser:find(selector) return self:call("POST", "/element", { using = "css selector", value = selector }) end

function Browser:click(selector) self:call("POST", "/element/" .. self:find(selector)[ELEMENT] .. "/click") end

function Browser:type(selector, text)
  self:call("POST", "/element/" .. self:find(selector)[ELEMENT] .. "/value", { text = text })
end

-- Each stroke is one pointer's: x and y from the element's middle, where it goes down and then where it lets go.
function Browser:drag(selector, kind, ...)
  local origin, pointers = self:find(selector), {}
  local function move(x, y) return { type = "pointerMove", origin = origin, x = x, y = y } end
  for number, stroke in ipairs({ ... }) do
    pointers[number] = {
      type = "pointer", id = kind .. number, parameters = { pointerType = kind },
      actions = {
        move(stroke[1], stroke[2]), { type = "pointerDown", button = 0 },
        move(stroke[3], stroke[4]), { type = "pointerUp", button = 0 },
      },
    }
  end
  self:call("POST", "/actions", { actions = pointers })
end

-- The errors that pages have logged since the last call.
function Browser:errors()
  local messages = {}
  for n, entry in ipairs(self:call("POST", "/se/log", { type = "browser" })) do messages[n] = entry.message end
  return messages
end

return Browser
