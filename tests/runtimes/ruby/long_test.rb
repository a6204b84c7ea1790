require "holders"
require "minitest/autorun"

class LongTest < Minitest::Test
  i_suck_and_my_tests_are_order_dependent!
  COUNT = 1500
  RAN = []
  Minitest.after_run { File.write("ran", "#{RAN.size}\n", mode: "a") }

  # A hunt prices a run by the bytes that it requests, even if it never touches them.
  COUNT.times do |n|
    define_method("test_#{n}") do
      String.new(capacity: 3_000_000).clear
      RAN << Thing.make(0, "first").class
    end
  end

  def test_needs_all_the_others
    assert_equal "parsed", Thing.parse
    assert_equal COUNT, RAN.size
  end
end
