-- Lua repeats a failed request for a table or a stack, but not one for a library's buffer.
local function depth(n)
  return n == 0 and 0 or 1 + depth(n - 1)
end

local pieces = {}
for i = 1, 40 do
  pieces[i] = ("x"):rep(1000 * i)
  assert(#table.concat(pieces) == 500 * i * (i + 1))
  assert(depth(10 * i) == 10 * i)
end

-- From 5.5 on a function may name its varargs, and gets a table of them as it starts.
local named = load "return function(first, ...rest) local kept = rest return first, kept end"
for i = 1, named and 20 or 0 do
  local first, rest = named()(i, "a", "b")
  assert(first == i and rest.n == 2 and rest[2] == "b")
end
print "ok"
