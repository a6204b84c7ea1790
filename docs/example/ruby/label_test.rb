require "minitest/autorun"
require_relative "label"

class LabelTest < Minitest::Test
  def test_text
    labels = [Label.make("Tea", 250), Label.make("Cake", 405)]
    assert_equal ["Tea: $2.50", "Cake: $4.05"], labels.map(&:text)
  end

  def test_a_price_must_be_a_number
    assert_raises(TypeError) { Label.make("Tea", "free") }
  end
end
