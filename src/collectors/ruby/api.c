#include "collectors/ruby/api.h"

#include "journal/writer.h"
#include "platform/text.h"

struct ruby_api ruby;

static const struct ruby_version versions[] = {
    {3, 1, .expands_heap = false, .compact_space = 2},
    {3, 2, .expands_heap = true, .compact_space = 4},
    {3, 3, .expands_heap = true, .compact_space = 4, .expansions = 32},
    {3, 4, .expands_heap = true, .compact_space = 4},
    {4, 0, .expands_heap = true, .compact_space = 2, .flags_typed_data = true},
};

static const struct binding needed[] = {
    BINDING(ruby, ruby_thread_has_gvl_p),
    BINDING(ruby, ruby_stack_check),
    BINDING(ruby, rb_thread_alone),
    BINDING(ruby, rb_thread_current),
    BINDING(ruby, rb_thread_check_ints),
    BINDING(ruby, rb_set_end_proc),
    BINDING(ruby, ruby_xmalloc),
    BINDING(ruby, ruby_xmalloc2),
    BINDING(ruby, ruby_xcalloc),
    BINDING(ruby, ruby_xrealloc),
    BINDING(ruby, ruby_xrealloc2),
    BINDING(ruby, ruby_xfree),
    BINDING(ruby, rb_during_gc),
    BINDING(ruby, rb_gc_count),
    BINDING(ruby, rb_gc_stat),
    BINDING(ruby, rb_gc_start),
    BINDING(ruby, rb_gc_disable),
    BINDING(ruby, rb_gc_enable),
    BINDING(ruby, rb_gc_adjust_memory_usage),
    BINDING(ruby, rb_gc_location),
    BINDING(ruby, rb_gc_register_address),
    BINDING(ruby, rb_gc_register_mark_object),
    BINDING(ruby, rb_add_event_hook2),
    BINDING(ruby, rb_remove_event_hook),
    BINDING(ruby, rb_tracearg_event_flag),
    BINDING(ruby, rb_tracearg_object),
    BINDING(ruby, rb_profile_frames),
    BINDING(ruby, rb_profile_frame_path),
    BINDING(ruby, rb_profile_frame_method_name),
    BINDING(ruby, rb_intern),
    BINDING(ruby, rb_id2sym),
    BINDING(ruby, rb_path2class),
    BINDING(ruby, rb_obj_class),
    BINDING(ruby, rb_class_superclass),
    BINDING(ruby, rb_mod_name),
    BINDING(ruby, rb_obj_is_kind_of),
    BINDING(ruby, rb_respond_to),
    BINDING(ruby, rb_obj_method),
    BINDING(ruby, rb_singleton_class),
    BINDING(ruby, rb_method_call_kw),
    BINDING(ruby, rb_funcallv),
    BINDING(ruby, rb_funcallv_kw),
    BINDING(ruby, rb_protect),
    BINDING(ruby, rb_define_method),
    BINDING(ruby, rb_remove_method),
    BINDING(ruby, rb_data_typed_object_wrap),
    BINDING(ruby, rb_str_tmp_new),
    BINDING(ruby, rb_hash_new),
    BINDING(ruby, rb_hash_aref),
    BINDING(ruby, rb_hash_aset),
    BINDING(ruby, rb_ary_shift),
    BINDING(ruby, rb_string_value_ptr),
    BINDING(ruby, rb_string_value_cstr),
};

/* Not every version has these. */
static const struct binding optional[] = {
    BINDING(ruby, ruby_sized_xrealloc),
    BINDING(ruby, ruby_sized_xrealloc2),
    {"ruby_xrealloc_sized", &ruby.ruby_sized_xrealloc},
    {"ruby_xrealloc2_sized", &ruby.ruby_sized_xrealloc2},
    BINDING(ruby, rb_objspace_each_objects),
    BINDING(ruby, rb_objspace_reachable_objects_from),
    BINDING(ruby, rb_postponed_job_flush),
    BINDING(ruby, rb_postponed_job_register_one),
    BINDING(ruby, rb_gc_obj_slot_size),
    BINDING(ruby, rb_postponed_job_preregister),
    BINDING(ruby, rb_postponed_job_trigger),
    BINDING(ruby, rb_internal_thread_add_event_hook),
    BINDING(ruby, rb_internal_thread_specific_key_create),
    BINDING(ruby, rb_internal_thread_specific_get),
    BINDING(ruby, rb_internal_thread_specific_set),
    BINDING(ruby, rb_thread_lock_native_thread),
    BINDING(ruby, rb_gc_modular_gc_loaded_p),
};

static void note_version(const int *number, const char *before, const char *name, const char *after)
{
    char buffer[200];
    struct text note = TEXT_IN(buffer);

    text_add(&note, "ruby ");
    text_add_number(&note, (uint64_t)number[0]);
    text_add(&note, ".");
    text_add_number(&note, (uint64_t)number[1]);
    text_add(&note, before);
    text_add(&note, name);
    text_add(&note, after);
    journal_note(buffer);
}

static bool leave_alone(const int *number, const char *reason, const char *name)
{
    note_version(number, reason, name,
                 ", so its objects are not counted and its collector is not run");
    return false;
}

bool ruby_api_bind(const struct module *home)
{
    const int *number = module_symbol(home, "ruby_api_version");

    /* A later version is taken for the newest one before it. */
    for (const struct ruby_version *known = versions; known < versions + COUNT_OF(versions);
         known++)
        if (known->major < number[0] || (known->major == number[0] && known->minor <= number[1]))
            ruby.version = known;
    if (!ruby.version)
        return leave_alone(number, " is too old", "");

    for (size_t i = 0; i < COUNT_OF(optional); i++)
        if (module_symbol(home, optional[i].name))
            module_bind(home, &optional[i], 1);

    const char *missing = module_bind(home, needed, COUNT_OF(needed));
    if (!ruby.rb_postponed_job_trigger && !ruby.rb_postponed_job_register_one)
        missing = "rb_postponed_job_trigger";
    if (missing)
        return leave_alone(number, " lacks ", missing);

    ruby.knows_layout = ruby.version->major == number[0] && ruby.version->minor == number[1];
    if (!ruby.knows_layout)
        note_version(number, " is newer than this gcstress", "",
                     ", so dead slots are not poisoned and no verifier runs");
    return true;
}

void ruby_api_start(void)
{
    ruby.nil = ruby.rb_hash_aref(ruby.rb_hash_new(), QFALSE);
}
