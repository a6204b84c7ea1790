require "probe"
Probe.jump_to_bignum
Probe.jump_to_block do
  "a" * 2
end
Probe.kept
Probe::Thing.allocate
(Probe.raise_error rescue nil)
9.times { |i| "filler #{i}" }
Probe.kept
