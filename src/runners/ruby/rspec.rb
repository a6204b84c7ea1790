# frozen_string_literal: true

# The plug-in for RSpec 3.

self.runner = "RSpec"

NAMES = {}.compare_by_identity

# An example with no text gets one from its last expectation, which is too late for a name.
#: (RSpec::Core::Example) -> String
def self.example_name(example)
  metadata = example.metadata
  text = metadata[:full_description].to_s.strip.b
  return text unless metadata[:description].to_s.empty?

  "#{text} (#{metadata[:location].b.delete_prefix("./")})"
end

# Names the examples in order of definition, which no seed changes, and drops the unwanted ones.
#: () -> void
def self.select_examples
  ::RSpec.world.all_example_groups.each do |group|
    group.examples.each { |example| NAMES[example] ||= request(:name, example_name(example)) }
    group.filtered_examples.select! { |example| wanted?(NAMES[example]) }
  end
end

#: () -> void
def self.follow_examples
  wrap(::RSpec::Core::Example, :run) do |example, original|
    name = NAMES[example]
    @latest = name || @latest
    test(name, ->(_) { example.exception && describe(example.exception) }) { original.call }
  end

  # A before(:context) hook has failed.
  wrap(::RSpec::Core::Example, :fail_with_exception) do |example, original, _, error|
    own_work { blame(@latest = NAMES[example], error) if NAMES[example] }
    original.call
  end

  # An after(:context) hook or a hook of the suite has failed.
  wrap(::RSpec::Core::Reporter, :notify_non_example_exception) do |_, original, error|
    own_work do
      names = @latest ? [@latest] : NAMES.values.select { |name| wanted?(name) }
      names.each { |name| blame(name, error) } unless in_test?
    end
    original.call
  end
end

# RSpec has counted the examples by now, so fail_if_no_examples does not apply to what is left.
wrap(::RSpec::Core::Configuration, :with_suite_hooks) do |_, original|
  own_work do
    next if in_test?

    follow_examples if NAMES.empty?
    select_examples
  end
  original.call
end

# A seed that the user gives replaces this one later.
wrap(::RSpec::Core::Ordering::ConfigurationManager, :initialize) do |manager, original|
  original.call
  manager.instance_variable_set(:@seed, SEED) unless in_test?
end
