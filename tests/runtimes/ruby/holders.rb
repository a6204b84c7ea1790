# Usage: holders.rb CASE
require "holders"
PINNING, MOVABLE, PROTECTED, UNPROTECTED_LATER, EMBEDDED = 0, 1, 2, 3, 4

def things(type, &fill) = Array.new(6) { |i| Class.new(Thing).make(type, "first #{i}").tap(&fill) }
def kept(type) = things(type) { _1.set_second("x" * 3) }.all? { _1.second.size == 3 }

good =
  case ARGV.first
  when "skipped_field" then kept(PINNING)
  when "embedded_struct" then kept(EMBEDDED)
  when "field_not_updated" then kept(MOVABLE)
  when "kept_by_library" then things(PINNING, &:open_handle).all? { _1.call_back.equal?(_1) }
  when "kept_bytes" then things(PINNING) { _1.keep_bytes("x" * 2000) }.all? { _1.first_byte == 120 }
  when "struct_on_stack" then Array.new(6) { Thing.parse }.all?("parsed")
  when "stale_but_unused" then things(PINNING) { _1.set_second("x" * 3) }.size == 6
  when "stored_in_long_loop"
    GC.disable
    $thing = Thing.make(PROTECTED, nil)
    50_000.times { $thing.set_first(+"x") }
    $thing.second
    GC.enable
  when "made_in_long_loop"
    made = Array.new(12_000) { Thing.make(_1.even? ? PINNING : MOVABLE, "first").tap { |it| it.set_second("x" * 3) } }
    made.last(100).all? { _1.second.size == 3 } && made.all? { _1.second.size == 3 }
  when "moved_to_new_pages"
    texts = [30, 100, 250, 500].map { "x" * _1 }
    GC.disable
    growth = RUBY_VERSION < "3.2" ? :double_heap : :expand_heap
    GC.verify_compaction_references(growth => true, toward: :empty)
    $things = texts.map { Thing.make(PROTECTED, _1) }
    GC.enable
  when "no_barrier_needed"
    things(PROTECTED) { _1.set_first(_1) } && things(PROTECTED) { _1.set_first(nil) } &&
      things(PROTECTED) { _1.set_first(String) } &&
      things(PROTECTED) { _1.set_first(_1.instance_variable_set(:@kept, "x" * 3)) } &&
      things(UNPROTECTED_LATER) { _1.unprotect.set_first("x" * 3) }
  end
puts "ok" if good && Array.new(9) { "filler #{_1}" }
