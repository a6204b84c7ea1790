# frozen_string_literal: true

# Minitest::TestTask shuffles the files of tests with no seed, inside rake.

self.runner = "Minitest::TestTask"

wrap(::Minitest::TestTask, :make_test_cmd) do |_, original|
  ::Random.srand(::ENV.fetch("SEED", SEED).to_i)
  original.call
ensure
  ::Random.srand
end
