-- Bug: a handle leaves the weak table before its finalizer runs. One that is opened in between is
-- closed by its predecessor. Only an unfinished cycle leaves room for that.
local finalized = require "finalizers"
local handles, is_open = setmetatable({}, { __mode = "v" }), {}

local function open(name)
  local handle = handles[name]
  if not handle then
    handle = finalized(function()
      is_open[name] = false
    end)
    handles[name], is_open[name] = handle, true
  end
  return handle
end

BALLAST = ("x"):rep(2 ^ 24)
collectgarbage()
for i = 1, 300 do
  local handle = open(i % 7)
  for _ = 1, 3 do
    KEPT = {}
  end
  assert(is_open[i % 7], "closed while in use")
  KEPT = handle
end
print "ok"
