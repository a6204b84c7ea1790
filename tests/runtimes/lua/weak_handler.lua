-- A bug of Lua itself, up to 5.4.7: a table that only a weak metatable refers to dies as it grows.
local proxy = setmetatable({}, setmetatable({}, { __mode = "v" }))

collectgarbage "stop"
coroutine.wrap(function()
  getmetatable(proxy).__newindex = {}
end)()
collectgarbage "restart"
for i = 1, 10 do
  proxy[i] = i
end
print "ok"
