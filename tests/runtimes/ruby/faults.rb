# Usage: faults.rb METHOD
Subject = Struct.new(:length) { def to_s = "x" * length }
# In a thread, so that no stale word on this one's stack pins the class.
Thread.new { Object.const_set(:Cached, Class.new) && require("faults") }.join

method = ARGV.first
subject = Subject.new(%w[short_string across_a_block].include?(method) ? 8 : 2000)
3.times do
  case method
  when "unregistered_static" then got, wanted = [+"other", Faults.unregistered_static].last, "hello"
  when "only_a_literal_between"
    wanted = "abab"
    Faults.remember("ab" * 2)
    _, got = [], Faults.recall
  when "across_a_block"
    got, wanted = +"", subject.to_s
    Faults.across_a_block(subject) { |byte| got << byte.chr }
  when "moved_class" then got, wanted = Faults.moved_class.name, "Cached"
  else got, wanted = Faults.send(method, subject), subject.to_s
  end
  abort "#{method} gave #{got.b[0, 20].inspect}" unless got == wanted
end
puts "ok"
