require "holders"
require "minitest/autorun"

class AgedTest < Minitest::Test
  # The strings are old by the time that only the structs hold them, so no minor collection frees one.
  def things_with_old_strings
    texts = Array.new(6) { "x" * 3 }
    4.times { GC.start }
    things = texts.map { |text| Thing.make(0, "first").tap { _1.set_second(text) } }
    texts.clear
    things
  end

  def test_second
    things = things_with_old_strings
    Thing.make(0, "other")
    assert_equal ["xxx"] * 6, things.map(&:second)
    # This stands for a collection of Ruby's own, which falls elsewhere in a run without the library.
    flunk if ENV.key?("STRESS_FACTOR")
  end
end
