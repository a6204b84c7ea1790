-- Bug: a pointer does not keep the array behind it alive. Prints a byte that was set to 1.
local ffi = require "ffi"
local pointer = ffi.cast("uint8_t *", ffi.new("uint8_t[?]", 1000))

pointer[900] = 1
for _ = 1, 3 do
  KEPT = { {}, {}, {} }
end
print(pointer[900])
