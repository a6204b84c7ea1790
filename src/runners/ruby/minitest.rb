# frozen_string_literal: true

# The plug-in for minitest 5 and 6.

self.runner = "minitest"

BASE_CLASSES = %w[Minitest::Test Minitest::Spec Minitest::Unit::TestCase].freeze

# The name of each class of tests. Two `describe` blocks may have the same text.
SUITES = {}.compare_by_identity

FAILURE = lambda do |result|
  failure = result&.failures&.find { |each| !each.is_a?(::Minitest::Skip) }
  failure && describe(failure.is_a?(::Minitest::UnexpectedError) ? failure.error : failure)
end

# Nil for a class that a test has made for its own use.
#: (Class, String | Symbol) -> String?
def self.test_name(suite, method)
  SUITES[suite] && name_of(suite, method.to_s) { "#{SUITES[suite]}##{method.to_s.b}" }
end

module Selection
  #: () -> Array[String]
  def runnable_methods
    all = super
    return all if PlugIn.in_test? && !PlugIn.selecting

    PlugIn.own_work { all.select { |method| PlugIn.selected?(self, method) } } || all
  end
end

module Reporting
  #: () -> Minitest::Result
  def run(...)
    PlugIn.test(PlugIn.own_work { PlugIn.test_name(self.class, name) }, FAILURE) { super }
  end
end

class << self
  # Whether this is the thread that hands out tests, which goes on while parallel ones run.
  #: () -> bool
  def selecting = ::Thread.current.equal?(@main) && !@running.key?(@main)

  #: (Class, String) -> bool
  def selected?(suite, method)
    name = test_name(suite, method)
    !name || wanted?(name)
  end
end

# All tests are loaded by now, and no worker has been forked yet.
wrap(::Minitest.singleton_class, :init_plugins) do |_, original|
  result = original.call
  own_work do
    next if in_test?

    @main = ::Thread.current
    ::Minitest::Runnable.runnables.each do |suite|
      next if SUITES.key?(suite) || BASE_CLASSES.include?(suite.name)

      SUITES[suite] = request(:name, (suite.name || "(anonymous)").to_s)
      suite.singleton_class.prepend(Selection)
      suite.prepend(Reporting)
    end
  end
  result
end

wrap(::Minitest.singleton_class, :process_args) do |_, original|
  next original.call if ::ENV.key?("SEED") || in_test?

  begin
    ::ENV["SEED"] = SEED.to_s
    original.call
  ensure
    ::ENV.delete("SEED")
  end
end

# From 5.21, a run fails if the user's filter is left with no test.
if ::Minitest.respond_to?(:empty_run!)
  wrap(::Minitest.singleton_class, :empty_run!) { |_, original| partial? || original.call }
end
