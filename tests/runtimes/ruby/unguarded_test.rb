Cached = Class.new
require "faults"
require "minitest/autorun"

class UnguardedTest < Minitest::Test
  def test_copy
    subject = Object.new
    def subject.to_s = "x" * 2000
    3.times { assert Faults.own_buffer(subject) == subject.to_s }
    # This stands for a collection of Ruby's own, which falls elsewhere in a run without the library.
    flunk if ENV.key?("STRESS_FACTOR")
  end
end
