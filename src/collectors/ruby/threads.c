#include "collectors/ruby/threads.h"

#include "collectors/ruby/api.h"
#include "core/task.h"
#include "core/thread.h"

/* From ruby/thread.h, 3.3 to 4.0. */
enum { STARTED = 1 << 0, READY = 1 << 1, RESUMED = 1 << 2, SUSPENDED = 1 << 3, EXITED = 1 << 4 };

/* Each Ruby thread keeps its task, or this once it has exited. */
static struct gcstress_task exited;
static int task_key;
static bool has_tasks;

static VALUE main_thread, original_group, original_set_name;
static ID bind_call;

/* Of the Ruby thread that this native thread runs. */
static THREAD_LOCAL struct gcstress_task *running;
static THREAD_LOCAL bool has_gvl, is_collecting;

/* A subclass may name its thread before it starts it, when that has nowhere to keep a task yet. */
static THREAD_LOCAL struct {
    VALUE thread;
    struct gcstress_task *task;
} unstarted;

/* The one Ruby thread that was put aside in a compaction. Ruby's scheduler orders its uses. */
static struct gcstress_task *_Atomic aside;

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
    has_gvl = true;
    run_as(task_of(thread));
    if (running && atomic_load_explicit(&aside, memory_order_relaxed) == running) {
        atomic_store_explicit(&aside, NULL, memory_order_relaxed);
        is_collecting = true;
        uncounted_begin();
    }
}

static void suspend(void)
{
    has_gvl = false;
    if (is_collecting && running) {
        atomic_store_explicit(&aside, running, memory_order_relaxed);
        is_collecting = false;
        uncounted_end();
    }
    /* A thread that lets go of the GVL to run C code stays on this native thread until READY. */
    if (ruby.ruby_thread_has_gvl_p())
        run_as(NULL);
}

/* RESUMED arrives on the native thread that will run the Ruby thread; the rest need not. */
static void on_thread_event(uint32_t event, const VALUE *thread, void *unused)
{
    (void)unused;
    if (event == RESUMED) {
        resume(*thread);
        return;
    }
    if (event == STARTED) {
        if (unstarted.thread == *thread) {
            ruby.rb_internal_thread_specific_set(*thread, task_key, unstarted.task);
            unstarted.thread = 0;
        }
        return;
    }

    struct gcstress_task *task = ruby.rb_internal_thread_specific_get(*thread, task_key);

    if (task == running && event == SUSPENDED) {
        suspend();
    } else if (task == running && task) {
        has_gvl = false;
        run_as(NULL);
    }
    if (event == EXITED && task != &exited) {
        ruby.rb_internal_thread_specific_set(*thread, task_key, &exited);
        gcstress_task_free(task);
    }
}

static VALUE call(VALUE receiver, const char *method)
{
    return ruby.rb_funcallv(receiver, ruby.rb_intern(method), 0, NULL);
}

/* A thread joins a group as it starts. */
static struct gcstress_task *task_to_name(VALUE thread)
{
    VALUE group = ruby.rb_funcallv(original_group, bind_call, 1, &thread);

    if (group != QFALSE && group != ruby.version->nil)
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
        task_rename(task, name == ruby.version->nil ? default_name(thread)
                                                    : ruby.rb_string_value_cstr(&name));
}

/* Thread#name=. No event tells of a new name, and an event's hook may not ask for it. */
static VALUE set_name(VALUE thread, VALUE name)
{
    VALUE kept = ruby.rb_funcallv(original_set_name, bind_call, 2, (VALUE[]){thread, name});

    name_task(thread, kept);
    return kept;
}

/* As Ruby defined it, whatever a subclass does. */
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
    ruby.rb_internal_thread_add_event_hook(on_thread_event,
                                           STARTED | READY | RESUMED | SUSPENDED | EXITED, NULL);
    resume(call(thread_class, "current"));
    has_tasks = true;
    follow_names(thread_class);

    VALUE older = call(thread_class, "list");

    for (VALUE thread; (thread = ruby.rb_ary_shift(older)) != ruby.version->nil;)
        name_task(thread, call(thread, "name"));
}

/* Ruby's own answer is also yes for a thread that is asleep, or whose native thread has moved on.
 */
bool ruby_threads_hold_gvl(void)
{
    return has_tasks ? has_gvl : ruby.ruby_thread_has_gvl_p();
}

void ruby_threads_collecting(bool collecting)
{
    is_collecting = collecting;
}
