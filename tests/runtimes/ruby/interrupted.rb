# Thread#raise must arrive, also if its victim is put aside in the middle of a collection. A
# finalizer that passes the GVL on makes that happen there.
require "probe"
Stop = Class.new(StandardError)

def passer(victims) = proc { victims << Thread.current && Thread.pass until victims.size > 1 }
def litter(victims) = ObjectSpace.define_finalizer(Object.new, passer(victims))

victims = Thread::Queue.new
victim = Thread.new do
  20.times { litter(victims) }
  100.times { |i| "filler #{i}" }
  "the exception was lost"
rescue Stop
  "ok"
end
Thread.pass while victims.empty?
victim.raise(Stop)
2.times { victims << nil }
puts victim.value
