# Each of these would go round for ever if every allocation brought an interrupt.
require "probe"
reader, writer = IO.pipe
writer.puts "ready"
IO.select([reader], [writer], [reader], 60)

$renewals = 0
RENEW = proc { ObjectSpace.define_finalizer(Object.new, RENEW) if ($renewals += 1) > 0 }
3.times { RENEW.call }
5.times { |i| "filler #{i}" }
$renewals = -1_000_000
puts "ok"
