require "calls"
local kept = {}
call_back(function()
  kept = {}
end)
kept = {}
kept = {}
pcall(fail)
kept = {}
kept = {}
peek "text"
kept = {}
kept = {}
