-- An object with a finalizer, in any version of Lua.
return function(finalize)
  if not newproxy then
    return setmetatable({}, { __gc = finalize })
  end
  local object = newproxy(true)
  getmetatable(object).__gc = finalize
  return object
end
