---Loads libmooncube_view, which speaks HTTP on threads of its own, and keeps the requests until Lua takes them.
local ffi = require "ffi"
local native = require "mooncube.core.native"

ffi.cdef [[
typedef struct { const char *route; int count; const char *names[64], *values[64]; } mc_web_request;
typedef struct { int input; const void *stacks[3], *describe, *slice, *astype, *to_bytes, *release; } mc_web_offer;
void mc_web_offer_slices(const mc_web_offer *offer);
const char *mc_web_start(int *port, const char **token, void (*interrupt)(void), void (*clear_interrupt)(void));
void mc_web_stop(void);
mc_web_request *mc_web_next(void);
mc_web_request *mc_web_take(const char *route);
void *mc_web_allocate(size_t size);
void mc_web_free(void *body);
void mc_web_answer(mc_web_request *request, unsigned status, const char *type, void *body, size_t size);
const char *mc_web_make_folder(char *pattern);
]]

---@class mc.cli.Request
---@field route string
---@field query table<string, string>
---@field handle ffi.cdata*

---@class mc.cli.Answer
---@field type string
---@field body ffi.cdata* from `server.allocate`
---@field size integer

local server = {}

local module ---@type any

function server.load()
  local path = package.searchpath("libmooncube_view", package.cpath)
  if not path then
    error("mooncube was built without the viewer's server; install libmicrohttpd-dev and build again, or use --html", 0)
  end
  module = ffi.load(path)
end

---From here on, SIGINT, SIGTERM and SIGHUP interrupt the work and end `server.next`.
---@param wanted_port integer or 0 for a free one
---@return string address
---@return integer port
function server.start(wanted_port)
  local port, token = ffi.new("int[1]", wanted_port), ffi.new("const char *[1]")
  local problem = module.mc_web_start(port, token, native.C.mc_interrupt, native.C.mc_clear_interrupt)
  if problem ~= nil then error(("cannot listen on port %d: %s"):format(wanted_port, ffi.string(problem)), 0) end
  return ("http://127.0.0.1:%d/%s/"):format(port[0], ffi.string(token[0])), port[0]
end

function server.stop() module.mc_web_stop() end

---@param handle any
---@return mc.cli.Request?
local function request_of(handle)
  if handle == nil then return nil end
  local query = {}
  for n = 0, handle.count - 1 do query[ffi.string(handle.names[n])] = ffi.string(handle.values[n]) end
  return { route = ffi.string(handle.route), query = query, handle = handle }
end

---Waits for a request. If its client hangs up, the library's calls fail until it is answered.
---@return mc.cli.Request? # nil once the command is asked to end
function server.next() return request_of(module.mc_web_next()) end

---@param route string
---@return mc.cli.Request? # one that is waiting already
function server.take(route) return request_of(module.mc_web_take(route)) end

---Lets the server's threads answer for the slices of one input, or with no arguments of none.
---@param input? integer
---@param stacks? mc.Array[] three, which are stored, and each (planes, rows, columns)
function server.offer_slices(input, stacks)
  local C = native.C
  local offer = stacks and ffi.new("mc_web_offer", input, stacks, C.mc_array_describe, C.mc_slice, C.mc_astype,
    C.mc_to_bytes, C.mc_array_release)
  module.mc_web_offer_slices(offer)
  server.offered = { offer, stacks } -- kept from the collector while the threads may read them
end

---@param size integer
---@return ffi.cdata* bytes
function server.allocate(size)
  local bytes = ffi.cast("uint8_t *", module.mc_web_allocate(size))
  if bytes == nil then error("not enough memory for the answer", 0) end
  return ffi.gc(bytes, module.mc_web_free)
end

---@param request mc.cli.Request
---@param status integer
---@param answer mc.cli.Answer
function server.answer(request, status, answer)
  module.mc_web_answer(request.handle, status, answer.type, ffi.gc(answer.body, nil), answer.size)
end

---@return string # a new folder that only this user can enter
function server.make_private_folder()
  local parent = (os.getenv("TMPDIR") or ""):match(".+") or "/tmp"
  local pattern = parent .. "/mooncube-XXXXXX"
  local path = ffi.new("char[?]", #pattern + 1, pattern)
  local problem = module.mc_web_make_folder(path)
  if problem ~= nil then error(('cannot make a folder in "%s": %s'):format(parent, ffi.string(problem)), 0) end
  return ffi.string(path)
end

return server
