-- A bug of Lua itself, from 5.3.0 to 5.4.8: once marking has seen a table whose keys and values are
-- both weak, it overlooks a new metatable. Each line runs once, so no slice comes by chance.
local weak = setmetatable({}, { __mode = "kv" })
KEPT = {}
setmetatable(weak, { __mode = "kv" })
KEPT = {}
KEPT = {}
KEPT = {}
KEPT = {}
assert(getmetatable(weak).__mode == "kv")
print "ok"
