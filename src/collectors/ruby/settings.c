#include "collectors/ruby/kinds.h"

#include "collectors/collector.h"
#include "collectors/ruby/api.h"
#include "core/thread.h"
#include "journal/writer.h"
#include "platform/pages.h"

unsigned char *ruby_auto_compact;

static const struct module *ruby_home;
static VALUE gc_module, original_config, allow_full_mark;
static bool program_forbids_full_marks;

static void set_auto_compact(bool on)
{
    ruby.rb_funcallv(gc_module, ruby.rb_intern("auto_compact="), 1, &(VALUE){on ? QTRUE : QFALSE});
}

/* The setting is a static int in 3.1 to 3.4, and a bool in 4.0. Either way, it is the only byte
 * that follows the method. */
static unsigned char *find_auto_compact_in(unsigned char *bytes, size_t count)
{
    static const bool trials[] = {true, false, false, true, false};
    bool *ruled_out = pages_map(count);
    unsigned char *found = NULL;
    size_t candidates = 0;

    if (!ruled_out)
        return NULL;
    for (size_t trial = 0; trial < COUNT_OF(trials); trial++) {
        set_auto_compact(trials[trial]);
        for (size_t i = 0; i < count; i++)
            ruled_out[i] |= bytes[i] != trials[trial];
    }
    for (size_t i = 0; i < count; i++) {
        if (!ruled_out[i]) {
            found = &bytes[i];
            candidates++;
        }
    }
    pages_unmap(ruled_out, count);
    return candidates == 1 ? found : NULL;
}

static VALUE find_auto_compact(VALUE unused)
{
    size_t count;
    const ElfW(Phdr) *segments = module_segments(ruby_home, &count);

    for (size_t i = 0; i < count && !ruby_auto_compact; i++)
        if (segments[i].p_type == PT_LOAD && segments[i].p_flags & PF_W)
            ruby_auto_compact = find_auto_compact_in(
                (unsigned char *)(ruby_home->bias + segments[i].p_vaddr), segments[i].p_memsz);
    return unused;
}

/* GC.config. With `rgengc_allow_full_mark: false`, Ruby would run a minor collection whenever it is
 * asked for a major one. So Ruby's setting stays true, and the program is told what it has set. */
static VALUE config(int count, const VALUE *arguments, VALUE self)
{
    (void)self;
    VALUE settings =
        ruby.rb_method_call_kw(count, arguments, original_config, PASS_CALLED_KEYWORDS);

    if (ruby.rb_hash_aref(settings, allow_full_mark) == QFALSE) {
        VALUE keywords = ruby.rb_hash_new();

        program_forbids_full_marks = true;
        ruby.rb_hash_aset(keywords, allow_full_mark, QTRUE);
        ruby.rb_method_call_kw(1, &keywords, original_config, PASS_KEYWORDS);
    } else if (count > 0 && ruby.rb_hash_aref(arguments[0], allow_full_mark) != ruby.nil) {
        program_forbids_full_marks = false;
    }
    if (program_forbids_full_marks)
        ruby.rb_hash_aset(settings, allow_full_mark, QFALSE);
    return settings;
}

/* From 3.4. */
static void replace_config(void)
{
    if (!ruby.rb_respond_to(gc_module, ruby.rb_intern("config")))
        return;

    VALUE singleton = ruby.rb_singleton_class(gc_module);

    allow_full_mark = ruby_symbol("rgengc_allow_full_mark");
    original_config = ruby.rb_obj_method(gc_module, ruby_symbol("config"));
    ruby.rb_gc_register_mark_object(original_config);
    ruby.rb_remove_method(singleton, "config");
    ruby.rb_define_method(singleton, "config", (any_fn *)config, -1);
}

/* Much of GC is written in Ruby, and is defined only just before the first script. */
static void on_script_compiled(VALUE unused, void *event)
{
    (void)unused;
    (void)event;
    int raised;

    if (!ruby.rb_respond_to(gc_module, ruby.rb_intern("stat")))
        return;
    ruby.rb_remove_event_hook(on_script_compiled);
    uncounted_begin();
    replace_config();
    if (collector_kind == KIND_COMPACT) {
        ruby.rb_protect(find_auto_compact, 0, &raised);
        if (!ruby_auto_compact)
            journal_note("ruby's GC.auto_compact was not found, so no object moves during a call");
    }
    uncounted_end();
}

void ruby_settings_start(const struct module *home)
{
    if (collector_kind != KIND_MAJOR && collector_kind != KIND_COMPACT)
        return;
    ruby_home = home;
    gc_module = ruby.rb_path2class("GC");
    ruby.rb_gc_register_mark_object(gc_module);
    ruby.rb_add_event_hook2(on_script_compiled, EVENT_SCRIPT_COMPILED, ruby.nil,
                            HOOK_SAFE | HOOK_RAW_ARG);
}
