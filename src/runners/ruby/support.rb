# frozen_string_literal: true

# What the Ruby plug-ins share. This file and one plug-in are evaluated in a module of their own,
# which has the method `request` of runners.h.

PlugIn = self
SEED = 1

@running = {}.compare_by_identity # the threads that are in a test
@names = {}.compare_by_identity

# The library sees only the first Ractor, which ends all stress. This reports the later ones, so that
# a hunt learns of all their tests in one run. Unlike a block, a `def` may run in any Ractor.
module LaterRactors
  #: (*untyped, **untyped) { (*untyped) -> untyped } -> Ractor
  def new(...)
    PlugIn.request(:ends, "") if ::Ractor.current.equal?(::Ractor.main)
    super
  end
end

class << self
  # The runner's name, for messages.
  attr_accessor :runner #: String

  # Runs the plug-in's own work, with no collection. If that fails, the plug-in does nothing more,
  # and this gives nil.
  #: [T] () { () -> T } -> T?
  def own_work
    request(:pause, "")
    yield unless @broken
  rescue ::StandardError, ::ScriptError
    @broken = true
    request(:broken, runner)
    nil
  ensure
    request(:resume, "")
  end

  # Replaces a method. The block gets the receiver and a lambda that calls the original. A prepended
  # module would recurse for ever once another library wrapped the method with alias_method.
  #: (Module, Symbol) { (untyped, ^() -> untyped, *untyped) -> untyped } -> void
  def wrap(owner, name, &around)
    original = owner.instance_method(name)
    hidden = owner.private_method_defined?(name)
    owner.alias_method(name, name) # keeps -w from warning of the redefinition
    owner.define_method(name) do |*arguments, &block|
      around.call(self, -> { original.bind_call(self, *arguments, &block) }, *arguments)
    end
    owner.__send__(:ruby2_keywords, name)
    owner.__send__(:private, name) if hidden
  end

  # A test that runs a suite of its own, here or in a child, must see that suite unchanged.
  #: () -> bool
  def in_test? = !request(:testing, "").nil?

  # The name of a test, which the block gives the first time that it is asked for.
  #: (untyped, untyped) { () -> String } -> String
  def name_of(group, key) = (@names[group] ||= {})[key] ||= request(:name, yield)

  #: (String) -> bool
  def wanted?(name)
    return true if request(:wanted, name)

    waive_coverage
    false
  end

  # Whether this run leaves tests out.
  #: () -> bool
  def partial? = !request(:partial, "").nil?

  # Runs the block as a test. `failure` gets the block's value, and gives a message or nil.
  #: [T] (String?, ^(T) -> String?) { () -> T } -> T
  def test(name, failure)
    return yield if !name || @running.key?(::Thread.current)

    process = own_work do
      @running[::Thread.current] = true
      ::Ractor.singleton_class.prepend(LaterRactors) if request(:ended, "")
      request(:begin, name)
      $$
    end
    begin
      result = yield
    rescue ::Exception => error
      raise
    ensure
      @running.delete(::Thread.current)
      # A child that the test forked comes by here as it exits.
      finish(own_work { error ? describe(error) : failure.call(result) }) if process == $$
    end
  end

  # Reports an error outside a test as a failure of a test that it concerns.
  #: (String, Exception) -> void
  def blame(name, error)
    request(:begin, name)
    request(:fail, describe(error))
  end

  # The place is the innermost one that lies neither in Ruby nor in a test library.
  #: (Exception) -> String
  def describe(error) = explain(error.backtrace, error.class.name, message_of(error))

  #: (Array[String]?, *String?) -> String
  def explain(backtrace, *parts)
    library = %r{\A<internal:|/(lib|vendor_ruby)/(minitest|rspec|test/unit|power_assert)[/.]}n
    place = backtrace&.map(&:b)&.grep_v(library)&.first&.sub(/:in [`'].*/mn, "")
    [place, *parts].compact.map(&:b).join(": ")
  end

  private

  #: (String?) -> void
  def finish(message) = message ? request(:fail, message) : request(:pass, "")

  # The program's own `message` may raise.
  #: (Exception) -> String?
  def message_of(error)
    error.message.to_s
  rescue ::StandardError
    nil
  end

  # SimpleCov would fail a run that has too few tests to reach its minimum.
  #: () -> void
  def waive_coverage
    return if @waived

    @waived = true
    return unless defined?(::SimpleCov) && ::SimpleCov.respond_to?(:process_result)

    wrap(::SimpleCov.singleton_class, :process_result) { 0 }
  end
end
