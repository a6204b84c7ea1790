# Prints how far Ruby's own counters moved from the moment that the probe was loaded.
GC.start
before = GC.stat
require "probe"
20.times { |i| "filler #{i}" }
after = GC.stat
GC.disable
%i[minor_gc_count major_gc_count compact_count].each { |key| puts after[key] - before[key] }
