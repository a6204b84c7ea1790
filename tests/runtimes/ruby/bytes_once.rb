# Prints what 1,000 requests of each sort add to the clock.
require "probe"
GC.disable
Array.new(20_000) { [] }.clear
GC.enable
GC.start # Leaves free slots, so that Ruby needs no new pages below.

def cost
  2.times.map do
    before = Probe.clock
    1000.times { yield }
    Probe.clock - before
  end.last
end

puts cost { [] }, cost { Probe.make_arrays(1) }, cost { Probe.xmalloc(100) }
