require "bigdecimal"
numbers = Array.new(5) { |n| BigDecimal("#{n}.5") }
infinity = BigDecimal("Infinity")
puts "ok" if numbers.map { _1.remainder(infinity) } == numbers
