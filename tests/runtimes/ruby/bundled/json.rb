require "json"
state = JSON::State.new
state.configure(indent: " " * 2)
puts "ok" if JSON.generate([1], state) == "[  1]"
