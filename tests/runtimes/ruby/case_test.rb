require "minitest/autorun"
require "probe"
class CaseTest < Minitest::Test
  def test_filler = 3.times { |i| assert_equal "filler #{i}", "filler " + i.to_s }
end
