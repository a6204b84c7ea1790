#include "collectors/ruby/kinds.h"

#include "collectors/ruby/api.h"
#include "collectors/ruby/requests.h"
#include "collectors/ruby/threads.h"
#include "journal/writer.h"
#include "platform/stack/stack.h"

/* The start of a Thread and of the rb_thread_t that it wraps, 3.1 to 4.0. */
struct thread_object {
    VALUE unread[4];
    const struct {
        void *links[2];
        VALUE self;
        void *ractor, *vm;
    } * thread;
};

static void *vm; /* NULL if its jobs cannot be flushed */
static VALUE gc_module;
static ID verify_compaction_references;
static struct {
    VALUE toward, empty, double_heap, expand_heap;
    VALUE compact_count, heap_available_slots, heap_marked_slots;
} symbols;

static enum { IDLE, AWAITING_FINALIZER, COMPACTING } phase;
static int raised;

/* Objects move only into free slots, but some versions never give back the pages that they add. */
static bool needs_space(void)
{
    static uint64_t compactions;

    return compactions++ <= ruby.version->expansions ||
           ruby.rb_gc_stat(symbols.heap_available_slots) <
               ruby.version->compact_space * ruby.rb_gc_stat(symbols.heap_marked_slots);
}

static VALUE move_everything(VALUE unused)
{
    (void)unused;
    VALUE keywords = ruby.rb_hash_new();
    VALUE grow = needs_space() ? QTRUE : QFALSE;

    /* From 3.4, a keyword that is left out counts as true. */
    ruby.rb_hash_aset(keywords, symbols.toward, symbols.empty);
    ruby.rb_hash_aset(keywords, symbols.double_heap, ruby.version->expands_heap ? QFALSE : grow);
    if (ruby.version->expands_heap)
        ruby.rb_hash_aset(keywords, symbols.expand_heap, grow);
    scrub_dead_stack();
    return ruby.rb_funcallv_kw(gc_module, verify_compaction_references, 1, &keywords,
                               PASS_KEYWORDS);
}

static void compact_now(void)
{
    phase = COMPACTING;
    ruby.rb_protect(move_everything, 0, &raised);
}

static void compact_in_finalizer(void *unused)
{
    (void)unused;
    if (phase == AWAITING_FINALIZER)
        compact_now();
}

/* Thread#raise, Thread#kill and Timeout take effect during a method call, and would be lost inside
 * a postponed job, or come too early before a method. Ruby defers them while it runs finalizers. So
 * where there are other threads, the compaction runs as the finalizer of an object that nothing
 * refers to. */
static NOINLINE void make_object_to_finalize(void)
{
    static const struct data_type type = {.name = "gcstress", .dfree = compact_in_finalizer};

    /* Ruby 4.0 may crash if a finalizer ends on another native thread than it began on. */
    if (ruby.rb_thread_lock_native_thread)
        ruby.rb_thread_lock_native_thread();
    ruby.rb_data_typed_object_wrap(0, &phase, &type);
    phase = AWAITING_FINALIZER;
}

/* Ruby runs finalizers in a job of its own, where it also defers signals. Without the VM that job
 * is out of reach, but from 3.4 rb_gc_start runs them too. */
static void collect_and_finalize(void)
{
    scrub_dead_stack();
    if (!vm) {
        ruby.rb_gc_start();
        return;
    }
    ruby_requests_fail_one();
    ruby.rb_postponed_job_flush(vm);
}

bool ruby_compacts_before_method(void)
{
    return vm;
}

bool ruby_compact(void)
{
    if (phase != IDLE)
        return false;

    size_t before = ruby.rb_gc_stat(symbols.compact_count);

    ruby_threads_compacting(true);
    if (ruby.rb_thread_alone()) {
        compact_now();
    } else {
        make_object_to_finalize();
        collect_and_finalize();
    }
    ruby_threads_compacting(false);
    phase = IDLE;
    return ruby.rb_gc_stat(symbols.compact_count) != before;
}

static void *find_vm(void)
{
    VALUE self = ruby.rb_thread_current();
    const struct thread_object *object = (const struct thread_object *)self;

    return ruby.knows_layout && ruby.rb_postponed_job_flush && object->thread->self == self
               ? object->thread->vm
               : NULL;
}

void ruby_compact_start(void)
{
    vm = find_vm();
    gc_module = ruby.rb_path2class("GC");
    ruby.rb_gc_register_mark_object(gc_module);
    verify_compaction_references = ruby.rb_intern("verify_compaction_references");
    symbols.toward = ruby_symbol("toward");
    symbols.empty = ruby_symbol("empty");
    symbols.double_heap = ruby_symbol("double_heap");
    symbols.expand_heap = ruby_symbol("expand_heap");
    symbols.compact_count = ruby_symbol("compact_count");
    symbols.heap_available_slots = ruby_symbol("heap_available_slots");
    symbols.heap_marked_slots = ruby_symbol("heap_marked_slots");
}

void ruby_compact_forked(void)
{
    phase = IDLE;
}

/* That happens in a program that embeds Ruby without ruby_options, which defines much of GC. */
void ruby_compact_finish(void)
{
    if (raised)
        journal_note("ruby could not compact, since GC.verify_compaction_references failed");
}
