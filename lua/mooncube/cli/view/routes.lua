---What the viewer's server answers. A request names an input by its number, and never by a path.
local ffi = require "ffi"
local json = require "mooncube.cli.json"
local page = require "mooncube.cli.view.page"
local report = require "mooncube.cli.report"
local scan = require "mooncube.cli.view.scan"
local server = require "mooncube.cli.view.server"
local settings = require "mooncube.cli.view.settings"
local values = require "mooncube.cli.values"

local routes = {}

local OK, NOT_FOUND, FAILED, INTERRUPTED = 200, 404, 422, 503
local TEXT, JSON, BYTES = "text/plain; charset=utf-8", "application/json", "application/octet-stream"
local READ_SIZE = 2 ^ 22

---These are also answered between the steps of slow work.
local QUICK_ROUTES = { "slice", "command" }

---@class mc.cli.Session
---@field sources mc.cli.Source[]
---@field files table<string, mc.cli.PageFile>
---@field progress any takes the place of a progress bar
---@field latest? mc.cli.Source with the one before it, the only inputs in memory
---@field previous? mc.cli.Source
---@field kept? { key: string, model: mc.cli.Model } the last that was made in full, for its check

---@param text string
---@param type string
---@return mc.cli.Answer
local function text_answer(text, type)
  local body = server.allocate(#text)
  ffi.copy(body, text, #text)
  return { type = type, body = body, size = #text }
end

---@param packet mc.cli.Packet
---@return mc.cli.Answer
local function packet_answer(packet)
  local body = server.allocate(packet.size)
  packet:write(body)
  return { type = BYTES, body = body, size = packet.size }
end

---@param path string
---@return mc.cli.Answer
local function file_answer(path)
  local file = assert(io.open(path, "rb"))
  local size, offset = assert(file:seek("end")), assert(file:seek("set"))
  local body = server.allocate(size)
  while offset < size do
    local bytes = assert(file:read(math.min(READ_SIZE, size - offset)))
    ffi.copy(body + offset, bytes, #bytes)
    offset = offset + #bytes
  end
  file:close()
  return { type = BYTES, body = body, size = size }
end

---@param session mc.cli.Session
---@param query table<string, string>
---@return mc.cli.Source
local function source_of(session, query)
  local source = session.sources[values.ordinal(query.input or "")] or error("there is no such input", 0)
  if source ~= session.latest then
    server.offer_slices()
    if session.previous and session.previous ~= source then session.previous:close() end
    session.previous, session.latest = session.latest, source
  end
  return source
end

---The page hides parts by itself, so this has them all.
---@param session mc.cli.Session
---@param query table<string, string>
---@return mc.cli.Model
local function model_of(session, query)
  local source, chosen = source_of(session, query), settings.from_query(query)
  chosen.omit = nil
  local key = json.encode({ query.input, chosen })
  if session.kept and session.kept.key == key then return session.kept.model end
  session.kept = nil
  local model = source:make(source:options_of(chosen, "glb"), session.progress, query.draft ~= nil)
  session.kept = not model.is_draft and { key = key, model = model } or nil
  return model
end

---@type table<string, fun(session: mc.cli.Session, query: table<string, string>): mc.cli.Answer>
local ROUTES = {}

function ROUTES.inputs(session)
  local names = {}
  for position, source in ipairs(session.sources) do names[position] = source.item.input end
  return text_answer(json.encode(names), JSON)
end

---@param source mc.cli.Source
---@param query table<string, string>
---@return mc.Array[]? stacks unless it is a mesh
local function offer_slices(source, query)
  local volume = source:open().volume
  local stacks = volume and scan.stacks(volume)
  server.offer_slices(values.ordinal(query.input), stacks)
  return stacks
end

function ROUTES.input(session, query)
  local source = source_of(session, query)
  session.kept = nil
  server.offer_slices()
  if source:has_changed() then source:close() end
  offer_slices(source, query)
  return text_answer(json.encode(source:describe()), JSON)
end

---Only those that are not on offer come here.
function ROUTES.slice(session, query)
  local stacks = offer_slices(source_of(session, query), query) or error("a mesh has no slices", 0)
  local stack, index = stacks[values.ordinal(query.view or "")], values.ordinal(query.index or "")
  if not (stack and index and index <= #stack) then error("there is no such slice", 0) end
  return text_answer(stack[index]:astype("float32"):tobytes(), BYTES)
end

function ROUTES.model(session, query)
  local model = model_of(session, query)
  local header = { formats = model.formats, notes = model.result.notes, warning = model.result.warning }
  return packet_answer(model:packet(header))
end

function ROUTES.check(session, query)
  return text_answer(json.encode(model_of(session, query):check(session.progress.show)), JSON)
end

function ROUTES.command(session, query)
  local source = source_of(session, query)
  local output = source:output_name(query.format)
  local line = settings.command_line(source.item.input, source:words(settings.from_query(query)), output)
  return text_answer(json.encode({ line = line, output = output }), JSON)
end

function ROUTES.download(session, query)
  local source = source_of(session, query)
  local extension = source:output_name(query.format):match("%.%w+$")
  local folder = server.make_private_folder()
  local path = folder .. "/model" .. extension
  local succeeded, outcome = pcall(function()
    source:save(settings.from_query(query), path, session.progress)
    return file_answer(path)
  end)
  os.remove(path)
  os.remove(folder)
  return succeeded and outcome or error(outcome, 0)
end

---@param session mc.cli.Session
---@param request mc.cli.Request
local function answer(session, request)
  local route, file = ROUTES[request.route], session.files[request.route]
  if file then return server.answer(request, OK, text_answer(file.text, file.type)) end
  if not route then return server.answer(request, NOT_FOUND, text_answer("There is no such page.", TEXT)) end
  local succeeded, outcome = pcall(route, session, request.query)
  if succeeded then return server.answer(request, OK, outcome) end
  local message = report.message(outcome)
  server.answer(request, message == "interrupted" and INTERRUPTED or FAILED, text_answer(message, TEXT))
  collectgarbage() -- which also cancels the jobs that it left
end

---Until the command is asked to end.
---@param sources mc.cli.Source[]
function routes.serve(sources)
  local session = { sources = sources, files = page.files(), progress = {} }
  function session.progress.show()
    for _, route in ipairs(QUICK_ROUTES) do
      for request in function() return server.take(route) end do answer(session, request) end
    end
  end
  for request in server.next do answer(session, request) end
  server.offer_slices()
end

return routes
