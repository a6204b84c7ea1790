require "stringio"
original = StringIO.new(+"first")
2.times do |round|
  original.dup.string = "text #{round}"
  3.times { "filler #{_1}" }
  abort "wrong" unless original.string == "text #{round}"
end
puts "ok"
