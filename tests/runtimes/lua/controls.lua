-- Prints what a program can see of its hooks and of its collector's settings.
if jit then
  jit.off()
end

local function allocate()
  for i = 1, 200 do
    KEPT = { tostring(i) }
    assert(type(debug.gethook()) ~= "string", "a hook that is not the program's")
  end
end

allocate()
for _, request in ipairs { { "", 7 }, { "l" }, { "cr" } } do
  local calls = 0
  local function hook()
    calls = calls + 1
  end
  debug.sethook(hook, request[1], request[2])
  allocate()
  local present, mask, count = debug.gethook()
  debug.sethook()
  print(calls, present == hook, mask, count)
end

local called
coroutine.wrap(function()
  require "finalizers"(function()
    called = debug.getinfo(1, "n").namewhat
  end)
end)()
for _ = 1, 20000 do
  KEPT = not called and {}
end
print(called ~= nil, called == "hook")

local function set(setting, value)
  if _VERSION >= "Lua 5.5" then
    return collectgarbage("param", setting, value)
  end
  return collectgarbage("set" .. setting, value)
end

for _, setting in ipairs { "stepmul", "pause" } do
  KEPT = {}
  print(set(setting, 400))
  allocate()
  KEPT = {}
  print(set(setting, 200))
end
