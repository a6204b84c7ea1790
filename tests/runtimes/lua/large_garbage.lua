-- Prints the most megabytes in use while 100 MB of large strings die beside many live tables.
local live, text, most = {}, ("x"):rep(100000), 0
for i = 1, 50000 do
  live[i] = {}
end
for i = 1, 1000 do
  KEPT = i .. text
  most = math.max(most, collectgarbage "count")
end
print(math.floor(most / 1024))
