#include "collectors/ruby/threads.h"

#include "collectors/ruby/api.h"
#include "core/task.h"
#include "core/thread.h"

/* From ruby/thread.h, 3.3 to 4.0. SUSPENDED is of no use: a thread that then finds an interrupt
 * waiting goes on with no RESUMED. So a native thread stays in a task until it runs another. */
enum { STARTED = 1 << 0, RESUMED = 1 << 2, EXITED = 1 << 4 };

/* Each Ruby thread keeps its task, or this once it has exited. */
static struct gcstress_task exited;
static int task_key;
static bool has_tasks;

static VALUE main_thread, original_group, original_set_name;
static ID bind_call;

/* These describe the Ruby thread that this native thread runs. */
static THREAD_LOCAL struct gcstress_task *running;
static THREAD_LOCAL bool is_uncounted_for_compactor;

/* A subclass may name its thread before it starts it, when that has nowhere to keep a task yet. */
static THREAD_LOCAL struct {
    VALUE thread;
    struct gcstress_task *task;
} unstarted;

/* The task that is compacting. Only threads that hold the GVL use it, so it orders nothing. */
static struct gcstress_task *_Atomic compactor;

static const char *default_name(VALUE thread)
{
    return thread == main_thread ? "main" : "thread";
}

/* Needs the GVL. NULL if the thread has exited or there is no memory. */
static struct gcstress_task *task_of(VALUE thread)
{
    struct gcstress_task *task = ruby.rb_internal_thread_specific_get(thread, task_key);

    if (!task) {
        task = gcstress_task_new(default_name(thread));
        ruby.rb_internal_thread_specific_set(thread, task_key, task);
    }
    return task == &exited ? NULL : task;
}

static void run_as(struct gcstress_task *task)
{
    running = task;
    gcstress_task_enter(task);
}

static void resume(VALUE thread)
{
    run_as(task_of(thread));

    bool compacts = running && running == atomic_load_explicit(&compactor, memory_order_relaxed);

    if (compacts && !is_uncounted_for_compactor)
        uncounted_begin();
    else if (!compacts && is_uncounted_for_compactor)
        uncounted_end();
    is_uncounted_for_compactor = compacts;
}

static void end_task(VALUE thread)
{
    struct gcstress_task *task = ruby.rb_internal_thread_specific_get(thread, task_key);

    ruby.rb_internal_thread_specific_set(thread, task_key, &exited);
    if (task == running)
        run_as(NULL);
    if (task != &exited)
        gcstress_task_free(task);
}

/* STARTED arrives on the creator's native thread, and RESUMED on the one that takes over. */
static void on_thread_event(uint32_t event, const VALUE *thread, void *unused)
{
    (void)unused;
    if (event == RESUMED) {
        resume(*thread);
    } else if (event == EXITED) {
        end_task(*thread);
    } else if (unstarted.thread == *thread) {
        ruby.rb_internal_thread_specific_set(*thread, task_key, unstarted.task);
        unstarted.thread = 0;
    }
}

static VALUE call(VALUE receiver, const char *method)
{
    return ruby.rb_funcallv(receiver, ruby.rb_intern(method), 0, NULL);
}

/* A thread that has no group has not started yet, and has nowhere to keep a task. */
static struct gcstress_task *task_to_name(VALUE thread)
{
    VALUE group = ruby.rb_funcallv(original_group, bind_call, 1, &thread);

    if (group != QFALSE && group != ruby.nil)
        return task_of(thread);
    if (unstarted.thread != thread) {
        unstarted.thread = thread;
        unstarted.task = gcstress_task_new("");
    }
    return unstarted.task;
}

static void name_task(VALUE thread, VALUE name)
{
    struct gcstress_task *task = task_to_name(thread);

    if (task)
        task_rename(task,
                    name == ruby.nil ? default_name(thread) : ruby.rb_string_value_cstr(&name));
}

/* Thread#name=. No event tells of a new name, and an event's hook may not ask for it. */
static VALUE set_name(VALUE thread, VALUE name)
{
    VALUE kept = ruby.rb_funcallv(original_set_name, bind_call, 2, (VALUE[]){thread, name});

    name_task(thread, kept);
    return kept;
}

/* Gives the method as Ruby defined it, whatever a subclass does. */
static VALUE original_method(VALUE thread_class, const char *name)
{
    VALUE symbol = ruby_symbol(name);
    VALUE method = ruby.rb_funcallv(thread_class, ruby.rb_intern("instance_method"), 1, &symbol);

    ruby.rb_gc_register_mark_object(method);
    return method;
}

static void follow_names(VALUE thread_class)
{
    bind_call = ruby.rb_intern("bind_call");
    original_group = original_method(thread_class, "group");
    original_set_name = original_method(thread_class, "name=");
    ruby.rb_remove_method(thread_class, "name=");
    ruby.rb_define_method(thread_class, "name=", (any_fn *)set_name, 1);
}

void ruby_threads_start(void)
{
    if (!ruby.rb_internal_thread_specific_key_create)
        return;

    VALUE thread_class = ruby.rb_path2class("Thread");

    task_key = ruby.rb_internal_thread_specific_key_create();
    main_thread = call(thread_class, "main");
    ruby.rb_gc_register_mark_object(main_thread);
    ruby.rb_internal_thread_add_event_hook(on_thread_event, STARTED | RESUMED | EXITED, NULL);
    resume(call(thread_class, "current"));
    has_tasks = true;
    follow_names(thread_class);

    VALUE older = call(thread_class, "list");

    for (VALUE thread; (thread = ruby.rb_ary_shift(older)) != ruby.nil;)
        name_task(thread, call(thread, "name"));
}

/* Ruby's own answer is also yes before a thread's first turn and after its last. */
bool ruby_threads_hold_gvl(void)
{
    return (running || !has_tasks) && ruby.ruby_thread_has_gvl_p();
}

void ruby_threads_compacting(bool compacting)
{
    atomic_store_explicit(&compactor, compacting ? running : NULL, memory_order_relaxed);
    is_uncounted_for_compactor = compacting && running;
}
