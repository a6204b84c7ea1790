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

-- Enough is alive that Lua would not collect by itself, and that a sweep takes several slices.
BALLAST = { ("x"):rep(2 ^ 21) .. "x" }
for i = 2, 1000 do
  BALLAST[i] = tostring(i)
end
collectgarbage()

local function work(objects)
  for _ = 1, objects do
    KEPT = arg[1] and arg[1] .. _
    KEPT = finalized(type)
  end
end

local function use(name)
  local handle = open(name)
  work(30)
  assert(is_open[name], "closed while in use")
  return handle ~= nil
end

for _ = 1, 10 do
  coroutine.wrap(use) "log"
  for _ = 1, 200 do
    work(handles.log and 1 or 0)
  end
  use "log"
end
print "ok"
