require "optparse"
require "probe"
100.times { |i| "filler #{i}" }
100.times { Probe.make_arrays(1) }
OptionParser.new { |parser| parser.on("-v") }.parse(["-v"])
at_exit { 3.times { |i| "late #{i}" } }
