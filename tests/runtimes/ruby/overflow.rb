require "probe"
class Endless
  def _dump(_) = (+"x").tap { |text| text.instance_variable_set(:@next, Endless.new) }
end
nested = 100_000.times.inject([]) { |inner, n| [inner, n] }

[-> { Marshal.dump(Endless.new) }, -> { nested.inspect }].each do |recursion|
  recursion.call
  abort "no overflow"
rescue SystemStackError
  Mutex.new.synchronize {} # Fails if Ruby believes that it is still in a job.
end
before = GC.count
5.times { |i| "filler #{i}" }
puts GC.count > before ? "ok" : "never collected again"
