# Thread number n requests n * 10 MB, half of it without the GVL, in turns with the others.
require "probe"
class Early < Thread
  def initialize
    self.name = "named before it starts"
    super
  end
end

def work(n)
  50.times do
    Probe.malloc(n * 100_000)
    Thread.pass
    Probe.malloc_without_gvl(n * 100_000)
    sleep 0.0001
  end
end

named = Thread::Queue.new
threads = [
  Thread.new { (Thread.current.name = "a name of more than fifteen bytes") && work(1) },
  Thread.new { named.pop && work(2) },
  Early.new { work(3) },
]
named << (threads[1].name = "named from outside")
threads.each(&:join).first.name = "renamed after it ended"
