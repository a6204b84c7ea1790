require "zlib"
deflate = Zlib::Deflate.new
deflate.set_dictionary("word")
packed = deflate.deflate("word word", Zlib::FINISH)
streams = Array.new(5) { Zlib::Inflate.new }
streams.each { _1.add_dictionary("word") }
puts "ok" if streams.all? { _1.inflate(packed) == "word word" }
