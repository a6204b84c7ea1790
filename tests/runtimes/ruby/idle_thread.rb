# minitest always has such a thread. The string is old, and lies where only a compaction that moves
# everything would touch it.
Cached = Class.new
$held = Thread.new { +"abab" }.value
4.times { GC.start }
Thread.new { sleep }
require "faults"

Faults.remember($held)
puts "ok" if Faults.recall.equal?($held)
