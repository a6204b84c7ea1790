/* Loads a Ruby plug-in at the end of the definition of a class that its runner has, and makes the
 * methods that read the collector's counters record a trait. */
#include "gcstress.h"
#include "platform/elf/hook.h"
#include "runners/plug_ins.h"
#include "runners/runners.h"

#include <string.h>

typedef uintptr_t VALUE;
typedef uintptr_t ID;

/* From ruby.h, 3.1 to 4.0. */
enum { QFALSE = 0, EVENT_END = 0x4, ANY_ARITY = -1 };

static struct {
    int (*ruby_thread_has_gvl_p)(void);
    void (*rb_add_event_hook)(void (*run)(uint32_t, VALUE, VALUE, ID, VALUE), uint32_t events,
                              VALUE data);
    VALUE (*rb_protect)(VALUE (*run)(VALUE), VALUE data, int *state);
    VALUE (*rb_errinfo)(void);
    void (*rb_set_errinfo)(VALUE error);
    void (*rb_gc_register_mark_object)(VALUE object);
    ID (*rb_intern)(const char *name);
    VALUE (*rb_id2sym)(ID name);
    const char *(*rb_id2name)(ID name);
    ID (*rb_sym2id)(VALUE symbol);
    ID (*rb_frame_this_func)(void);
    VALUE (*rb_funcall)(VALUE receiver, ID method, int count, ...);
    VALUE (*rb_module_new)(void);
    VALUE (*rb_mod_name)(VALUE module);
    VALUE (*rb_singleton_class)(VALUE object);
    int (*rb_respond_to)(VALUE object, ID method);
    VALUE (*rb_obj_method)(VALUE object, VALUE name);
    VALUE (*rb_method_call_kw)(int count, const VALUE *arguments, VALUE method, int keywords);
    int (*rb_keyword_given_p)(void);
    void (*rb_remove_method)(VALUE klass, const char *name);
    void (*rb_define_singleton_method)(VALUE object, const char *name, any_fn *run, int arity);
    VALUE (*rb_str_new_cstr)(const char *text);
    VALUE (*rb_utf8_str_new_cstr)(const char *text);
    char *(*rb_string_value_ptr)(volatile VALUE *string);
    long (*rb_num2long)(VALUE number);
} api;

static const struct binding needed[] = {
    BINDING(api, ruby_thread_has_gvl_p),
    BINDING(api, rb_add_event_hook),
    BINDING(api, rb_protect),
    BINDING(api, rb_errinfo),
    BINDING(api, rb_set_errinfo),
    BINDING(api, rb_gc_register_mark_object),
    BINDING(api, rb_intern),
    BINDING(api, rb_id2sym),
    BINDING(api, rb_id2name),
    BINDING(api, rb_sym2id),
    BINDING(api, rb_frame_this_func),
    BINDING(api, rb_funcall),
    BINDING(api, rb_module_new),
    BINDING(api, rb_mod_name),
    BINDING(api, rb_singleton_class),
    BINDING(api, rb_respond_to),
    BINDING(api, rb_obj_method),
    BINDING(api, rb_method_call_kw),
    BINDING(api, rb_keyword_given_p),
    BINDING(api, rb_remove_method),
    BINDING(api, rb_define_singleton_method),
    BINDING(api, rb_str_new_cstr),
    BINDING(api, rb_utf8_str_new_cstr),
    BINDING(api, rb_string_value_ptr),
    BINDING(api, rb_num2long),
};

static struct plug_in {
    const char *runner, *trigger, *source;
    bool is_loaded;
} plug_ins[] = {
    {"minitest", "Minitest::Runnable", .source = SOURCE_ruby_minitest},
    {"Minitest::TestTask", "Minitest::TestTask", .source = SOURCE_ruby_minitest_task},
    {"RSpec", "RSpec::Core::Configuration", .source = SOURCE_ruby_rspec},
    {"test-unit", "Test::Unit::TestSuiteCreator", .source = SOURCE_ruby_test_unit},
};

static struct reader {
    const char *module, *name;
    enum journal_trait trait;
    VALUE original;
} readers[] = {
    {"GC", "count", .trait = JOURNAL_COUNTS_COLLECTIONS},
    {"GC", "stat", .trait = JOURNAL_COUNTS_COLLECTIONS},
    {"GC", "stat_heap", .trait = JOURNAL_COUNTS_COLLECTIONS},
    {"GC", "total_time", .trait = JOURNAL_COUNTS_COLLECTIONS},
    {"GC", "latest_gc_info", .trait = JOURNAL_COUNTS_COLLECTIONS},
    {"GC", "latest_compact_info", .trait = JOURNAL_COUNTS_COLLECTIONS},
    {"ObjectSpace", "count_objects", .trait = JOURNAL_COUNTS_COLLECTIONS},
    {"ObjectSpace", "count_objects_size", .trait = JOURNAL_MEASURES_MEMORY},
    {"ObjectSpace", "memsize_of_all", .trait = JOURNAL_MEASURES_MEMORY},
};

static VALUE nil;

/* This makes no object, since tests use these methods to count objects. */
static VALUE call_reader(int count, const VALUE *arguments, VALUE module)
{
    const char *name = api.rb_id2name(api.rb_frame_this_func());
    const struct reader *reader = readers;

    (void)module;
    while (strcmp(reader->name, name) != 0)
        reader++;
    runner_add_trait(reader->trait);
    return api.rb_method_call_kw(count, arguments, reader->original, api.rb_keyword_given_p());
}

static void wrap_reader(struct reader *reader, VALUE module)
{
    ID name = api.rb_intern(reader->name);

    if (!api.rb_respond_to(module, name))
        return;
    reader->original = api.rb_obj_method(module, api.rb_id2sym(name));
    api.rb_gc_register_mark_object(reader->original);
    api.rb_remove_method(api.rb_singleton_class(module), reader->name);
    api.rb_define_singleton_method(module, reader->name, (any_fn *)call_reader, ANY_ARITY);
}

static VALUE request(VALUE self, VALUE verb, VALUE text)
{
    char buffer[RUNNER_REPLY_SIZE];
    long length = api.rb_num2long(api.rb_funcall(text, api.rb_intern("bytesize"), 0));
    const char *reply = runner_request(api.rb_id2name(api.rb_sym2id(verb)),
                                       api.rb_string_value_ptr(&text), (size_t)length, buffer);

    (void)self;
    return reply ? api.rb_str_new_cstr(reply) : nil;
}

/* Ruby and the collector take a file with such a name for a part of the interpreter. */
static void evaluate(VALUE module, const char *source, const char *file)
{
    api.rb_funcall(module, api.rb_intern("module_eval"), 2, api.rb_utf8_str_new_cstr(source),
                   api.rb_str_new_cstr(file));
}

/* A plug-in lives in a module with no name, so the program sees no new constant. */
static VALUE load(VALUE row)
{
    const struct plug_in *plug_in = &plug_ins[row];
    VALUE module = api.rb_module_new();

    api.rb_gc_register_mark_object(module);
    api.rb_define_singleton_method(module, "request", (any_fn *)request, 2);
    evaluate(module, SOURCE_ruby_support, "<internal:gcstress/support>");
    evaluate(module, plug_in->source, "<internal:gcstress/plug-in>");
    return nil;
}

static void load_protected(struct plug_in *plug_in)
{
    VALUE pending = api.rb_errinfo();
    int failed;

    plug_in->is_loaded = true;
    api.rb_protect(load, (VALUE)(plug_in - plug_ins), &failed);
    if (failed) {
        api.rb_set_errinfo(pending);
        runner_note_failure(plug_in->runner);
    }
}

static void at_end_of_class(uint32_t event, VALUE data, VALUE module, ID method, VALUE owner)
{
    volatile VALUE string = api.rb_mod_name(module);

    (void)event, (void)data, (void)method, (void)owner;
    if (string == nil)
        return;

    const char *name = api.rb_string_value_ptr(&string);

    gcstress_pause();
    for (struct reader *reader = readers; reader < readers + COUNT_OF(readers); reader++)
        if (!reader->original && strcmp(name, reader->module) == 0)
            wrap_reader(reader, module);
    for (struct plug_in *plug_in = plug_ins; plug_in < plug_ins + COUNT_OF(plug_ins); plug_in++)
        if (!plug_in->is_loaded && strcmp(name, plug_in->trigger) == 0)
            load_protected(plug_in);
    gcstress_resume();
}

/* Ruby 3.1 to 4.0 ask for the user's id as they begin to read their options. The VM runs by then,
 * and has not yet loaded the parts of itself that are written in Ruby. */
static void start(struct call *call)
{
    (void)call;
    if (nil != QFALSE || !api.ruby_thread_has_gvl_p())
        return;
    gcstress_pause();
    nil = api.rb_errinfo();
    api.rb_add_event_hook(at_end_of_class, EVENT_END, nil);
    gcstress_resume();
}

void ruby_runners_adopt(const struct module *module)
{
    static struct hook starter = {.name = "getuid", .on_entry = start};

    if (!module_symbol(module, "ruby_api_version") || !module_symbol(module, "ruby_setup"))
        return;
    hooks_resolve(&starter, 1, NULL);
    if (module_bind(module, needed, COUNT_OF(needed)) || hooks_apply(&starter, 1, module) == 0)
        runner_note_failure("Ruby");
}
