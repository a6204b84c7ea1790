# minitest always has such a thread. The string is old, and lies where only a compaction that moves
# everything would touch it.
Cached = Class.new
# It starts first, or it might inherit a native stack that still points to the string.
idle = Thread.new { sleep }
Thread.pass until idle.stop?
$held = Thread.new { +"abab" }.value
4.times { GC.start }
require "faults"

Faults.remember($held)
puts "ok" if Faults.recall.equal?($held)
