# Correct code that keeps the standard library's extensions busy.
%w[date json stringio zlib].each { |name| require name }
require "probe"

sum = (1..Integer(ARGV.first)).inject(0) do |crc, round|
  day = Date.new(2024, 1, 31) >> round
  rows = Array.new(4) { |n| ["row #{n} \u00b0", n / 3.0] }
  text = JSON.generate({ "day" => day.iso8601, "rows" => rows })
  packed = StringIO.new("".b)
  Zlib::GzipWriter.new(packed).tap { |gzip| gzip.write(text) }.finish
  # Not GzipReader, which has a bug of its own; see docs/runtimes/ruby.md.
  data = JSON.parse(Zlib.gunzip(StringIO.new(packed.string).read).force_encoding("UTF-8"))
  Zlib.crc32("#{Date.parse(data["day"]).strftime("%A %j")} #{data["rows"].join}", crc)
end
puts sum
