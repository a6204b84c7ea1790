require "psych"
require "stringio"
outputs = Array.new(5) { StringIO.new }
emitters = outputs.map { Psych::Emitter.new(_1) }
emitters.each do |emitter|
  emitter.start_stream(Psych::Parser::UTF8)
  emitter.start_document([], [], true)
  emitter.scalar("word", nil, nil, true, false, Psych::Nodes::Scalar::ANY)
  emitter.end_document(true)
  emitter.end_stream
end
puts "ok" if outputs.all? { _1.string.start_with?("word") }
