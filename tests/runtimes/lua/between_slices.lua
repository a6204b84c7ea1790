-- Bug: a handle leaves the weak table before its finalizer runs. One that is opened in between is
-- closed by its predecessor. Only an unfinished cycle leaves room for that.
local finalized = require "finalizers"
local handles, is_open = setmetatable({}, { __mode = "v" }), {}

local function open(name)
  local handle = handles[name]
  if not handle then
    is_open[name] = true
    handle = finalized(function()
      is_open[name] = false
    end)
    handles[name] = handle
  end
  return handle
end

BALLAST = ("x"):rep(2 ^ 21)
collectgarbage()

local function work(objects)
  for _ = 1, objects do
    KEPT = finalized(type)
  end
end

local function use(name)
  local handle = open(name)
  work(8)
  assert(is_open[name], "closed while in use")
  return handle ~= nil
end

for round = 1, 100 do
  use "log"
  work(round % 40)
end
print "ok"
