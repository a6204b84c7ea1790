require "probe"

def work(tag)
  before = GC.count
  rows = Array.new(6) { |i| Probe.malloc_without_gvl(64) || "#{tag}#{i}" }
  abort "#{tag} went wrong" unless rows == (0..5).map { |i| "#{tag}#{i}" }
  abort "#{tag} never collected" if GC.count == before
end

Array.new(2) { |n| Thread.new { work("thread #{n}") } }.each(&:join)
fiber = Fiber.new { 2.times { Fiber.yield(work("fiber")) } }
2.times { fiber.resume }
sleeper = Thread.new { sleep }
abort "the child failed" unless Process.wait2(fork { work("child") }).last.success?
sleeper.kill.join
puts "ok"
