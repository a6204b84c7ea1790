require "probe"

# Under RUBY_MN_THREADS, a thread that leaves the GVL takes its native thread with it. So another,
# which lost its turn inside a compaction, goes on elsewhere.
20.times do
  Array.new(3) { Thread.new { 9.times { |i| Probe.malloc_without_gvl(64) || "filler #{i}" } } }.each(&:join)
end
puts "ok"
