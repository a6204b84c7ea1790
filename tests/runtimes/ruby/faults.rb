# Usage: faults.rb METHOD
Subject = Struct.new(:length) { def to_s = "x" * length }
require "faults"

method = ARGV.first
subject = Subject.new(method == "short_string" ? 8 : 2000)
3.times do
  case method
  when "unregistered_static" then got, wanted = [+"other", Faults.unregistered_static].last, "hello"
  when "moved_class" then got, wanted = Faults.moved_class.name, "Subject"
  else got, wanted = Faults.send(method, subject), subject.to_s
  end
  abort "#{method} went wrong" unless got == wanted
end
puts "ok"
