# Usage: one_object.rb CASE
# One object is lost, once. The expected value is made after its death, and has its size.
Cached = Class.new
require "faults"

length = ARGV.first.to_i
case ARGV.first
when "string" then Faults.remember_string
when "formatted" then Faults.remember_formatted
when "array" then Faults.remember_array
when "hash" then Faults.remember_hash
when "argument" then Faults.remember("ab" * 2)
else Faults.remember_bytes("x" * length)
end
3.times { |i| "filler #{i}" }
same = case ARGV.first
       when "array" then [] == Faults.recall
       when "hash" then {} == Faults.recall
       when "string", "formatted", "argument" then "abab" == Faults.recall
       else "x" * length == Faults.recall_bytes(length)
       end
puts same ? "ok" : abort("lost")
