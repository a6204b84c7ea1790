-- Coroutines, finalizers and weak tables at work. What it prints depends on no collection.
local finalized = require "finalizers"

local function words(count)
  return coroutine.wrap(function()
    for i = 1, count do
      coroutine.yield(("w%d"):format(i % 37), { index = i })
    end
  end)
end

local function upper(source)
  return coroutine.wrap(function()
    for word, facts in source do
      coroutine.yield((word:gsub("%a", string.upper)), facts)
    end
  end)
end

local closed, revived = 0, {}
local cache = setmetatable({}, { __mode = "v" })
local notes = setmetatable({}, { __mode = "k" })
local kept, sum = {}, 0

local function work()
  for word, facts in upper(words(300)) do
    local entry = cache[word] or { word = word }
    cache[word] = entry
    notes[facts] = word .. facts.index
    if facts.index % 10 == 0 then
      kept[#kept + 1] = facts
    end
    sum = sum + #entry.word

    finalized(function(object)
      closed = closed + 1
      local copy = coroutine.wrap(function()
        return { object, word:rep(3) }
      end)()
      if facts.index % 50 == 0 then
        revived[facts.index] = copy
      end
    end)

    local abandoned = coroutine.create(function(text)
      local captured = { text }
      coroutine.yield(function()
        return captured[1]
      end)
    end)
    local _, read = coroutine.resume(abandoned, word)
    abandoned = nil
    local ok, problem = pcall(error, { text = read() .. "!" })
    assert(not ok and problem.text == word .. "!" and read() == word)
  end
end

local function depth(n)
  return n == 0 and 0 or #{ depth(n - 1) } + depth(0)
end

work()
table.sort(kept, function(a, b)
  return tostring(a.index) < tostring(b.index)
end)
for _ = 1, 3 do
  collectgarbage()
end

local noted = {}
for _, facts in ipairs(kept) do
  noted[#noted + 1] = notes[facts]
end
print(sum, closed, next(cache), revived[300][2], depth(150), table.concat(noted, " "))
print((loadstring or load)("return ('%s'):rep(2)")())
