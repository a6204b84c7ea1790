-- Each line that ends in "site" makes an object.
local a, b, c

a = {} -- site
b = {} -- site

if a == b then
  c = {}
else
  c = {} -- site
end

c = string.rep("x", 100) -- site

c = coroutine.wrap(function() -- site
  local inner = coroutine.create(function() -- site
    c = string.rep("y", 100) -- site
    c = {} -- site
  end)
  coroutine.resume(inner)
end)
c()
