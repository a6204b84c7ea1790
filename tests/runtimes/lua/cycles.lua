-- Prints how many cycles a finalizer sees while the place named by the argument allocates.
local finalized = require "finalizers"
local cycles = 0

local function watch()
  finalized(function()
    cycles = cycles + 1
    watch()
  end)
end

local function allocate()
  for i = 1, 20000 do
    KEPT = { i }
  end
end

local places = {
  main = allocate,
  nowhere = function() end,
  coroutine = function()
    coroutine.wrap(function()
      assert(coroutine.resume(coroutine.create(allocate)))
    end)()
  end,
  library = function()
    for i = 1, 20000 do
      KEPT = string.rep(i, 8)
    end
  end,
  stopped = function()
    collectgarbage "stop"
    cycles = 0
    allocate()
  end,
}

-- With this much alive, Lua would not collect by itself. 5.5 does not count the buffer of `rep`,
-- so there it is copied, and minor collections are put off.
BALLAST = ("x"):rep(2 ^ 22)
if _VERSION >= "Lua 5.5" then
  BALLAST = BALLAST .. "x"
  collectgarbage("param", "minormul", 100)
end
collectgarbage()
watch()
places[arg[1]]()
print(cycles)
