require "probe"
GC.disable
before = GC.count
50.times { |i| "filler #{i}" + Probe.make_arrays(2).to_s }
abort "collected" unless GC.count == before
abort "turned back on" unless GC.enable
5.times { |i| "filler #{i}" }
abort "never collected again" if GC.count == before
puts "ok"
