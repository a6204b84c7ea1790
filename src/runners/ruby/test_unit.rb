# frozen_string_literal: true

# The plug-in for test-unit 3.

self.runner = "test-unit"

# For each class, its name and the names of the tests that it is to run.
SUITES = {}.compare_by_identity
Suite = ::Struct.new(:name, :tests)

# The first failure of each test that is running.
FAILURES = {}.compare_by_identity

# Nil for a class that a test has made for its own use.
#: (Test::Unit::TestCase) -> String?
def self.test_name(test)
  suite = SUITES[test.class]
  suite && name_of(test.class, test.local_name) { "#{suite.name}##{test.local_name.b}" }
end

#: [T] (Test::Unit::TestCase) { () -> T } -> T
def self.follow(test_case, &)
  test(own_work { test_name(test_case) }, ->(_) { FAILURES.delete(test_case) }, &)
end

# From 3.7, test-unit chooses what to pass by the name of the parameter.
module RunWithResult
  #: (untyped) { (*untyped) -> void } -> void
  def run(result) = PlugIn.follow(self) { super }
end

module RunWithContext
  #: (untyped) { (*untyped) -> void } -> void
  def run(worker_context) = PlugIn.follow(self) { super }
end

module Reporting
  #: (String, Array[String], *untyped) -> void
  def add_failure(message, backtrace, *)
    PlugIn.own_work do
      FAILURES[self] ||= PlugIn.explain(backtrace, message.to_s) if SUITES[self.class]
    end
    super
  end

  private

  #: (Exception) -> void
  def add_error(error)
    PlugIn.own_work { FAILURES[self] ||= PlugIn.describe(error) if SUITES[self.class] }
    super
  end
end

# `startup` or `shutdown` has raised. From 3.6.3 the suite has a runner that calls those.
#: () -> void
def self.follow_suites
  owner = ::Test::Unit.const_defined?(:TestSuiteRunner, false) ? :TestSuiteRunner : :TestSuite
  wrap(::Test::Unit.const_get(owner), :handle_exception) do |receiver, original, error|
    own_work do
      test_case = (receiver.instance_variable_get(:@test_suite) || receiver).test_case
      names = SUITES.flat_map { |each, suite| each <= test_case ? suite.tests : [] }
      names.each { |name| blame(name, error) }
    end
    original.call
  end
end

#: (Test::Unit::TestSuite) -> void
def self.select_tests(suite)
  follow_suites if SUITES.empty?
  test_case = suite.test_case
  SUITES[test_case] ||= Suite.new(request(:name, (test_case.name || "(anonymous)").to_s), [])
  takes_context = test_case.instance_method(:run).parameters.first == %i[req worker_context]
  run = takes_context ? RunWithContext : RunWithResult
  test_case.prepend(Reporting, run) unless suite.tests.empty?
  suite.tests.select! { |test| wanted?(test_name(test)) }
  SUITES[test_case].tests = suite.tests.map { |test| test_name(test) }
end

wrap(::Test::Unit::TestSuiteCreator, :create) do |_, original|
  suite = original.call
  own_work { select_tests(suite) unless in_test? }
  suite
end

# It has no option for a seed, and its methods come in no fixed order.
wrap(::Test::Unit::TestSuiteCreator, :sort_test_names_in_random_order) do |_, original, names|
  in_test? ? original.call : names.sort.shuffle(random: ::Random.new(SEED))
end
