#include "collectors/ruby/api.h"

#include "journal/writer.h"
#include "platform/text.h"

struct ruby_api ruby;

static const struct ruby_version versions[] = {
    {3, 1, .nil = 0x08, .expands_heap = false, .compact_space = 2},
    {3, 2, .nil = 0x04, .expands_heap = true, .compact_space = 4},
    {3, 3, .nil = 0x04, .expands_heap = true, .compact_space = 4},
    {3, 4, .nil = 0x04, .expands_heap = true, .compact_space = 4},
    {4, 0, .nil = 0x04, .expands_heap = true, .compact_space = 2},
};

static const struct binding needed[] = {
    BINDING(ruby, ruby_thread_has_gvl_p),
    BINDING(ruby, ruby_stack_check),
    BINDING(ruby, rb_thread_alone),
    BINDING(ruby, rb_thread_check_ints),
    BINDING(ruby, rb_set_end_proc),
    BINDING(ruby, ruby_xmalloc),
    BINDING(ruby, ruby_xmalloc2),
    BINDING(ruby, ruby_xcalloc),
    BINDING(ruby, ruby_xrealloc),
    BINDING(ruby, ruby_xrealloc2),
    BINDING(ruby, ruby_sized_xrealloc),
    BINDING(ruby, ruby_sized_xrealloc2),
    BINDING(ruby, ruby_xfree),
    BINDING(ruby, rb_during_gc),
    BINDING(ruby, rb_gc_count),
    BINDING(ruby, rb_gc_stat),
    BINDING(ruby, rb_gc_start),
    BINDING(ruby, rb_gc_disable),
    BINDING(ruby, rb_gc_enable),
    BINDING(ruby, rb_gc_adjust_memory_usage),
    BINDING(ruby, rb_gc_register_address),
    BINDING(ruby, rb_gc_register_mark_object),
    BINDING(ruby, rb_add_event_hook2),
    BINDING(ruby, rb_remove_event_hook),
    BINDING(ruby, rb_tracearg_object),
    BINDING(ruby, rb_postponed_job_register_one),
    BINDING(ruby, rb_profile_frames),
    BINDING(ruby, rb_profile_frame_path),
    BINDING(ruby, rb_profile_frame_method_name),
    BINDING(ruby, rb_intern),
    BINDING(ruby, rb_id2sym),
    BINDING(ruby, rb_path2class),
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

static const struct binding newer[] = {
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

static bool leave_alone(const int *number, const char *reason, const char *detail)
{
    char buffer[200];
    struct text note = TEXT_IN(buffer);

    text_add(&note, "ruby ");
    text_add_number(&note, (uint64_t)number[0]);
    text_add(&note, ".");
    text_add_number(&note, (uint64_t)number[1]);
    text_add(&note, reason);
    text_add(&note, detail);
    text_add(&note, ", so its objects are not counted and its collector is not run");
    journal_note(buffer);
    return false;
}

bool ruby_api_bind(const struct module *home)
{
    const int *number = module_symbol(home, "ruby_api_version");

    for (const struct ruby_version *known = versions; known < versions + COUNT_OF(versions);
         known++)
        if (known->major == number[0] && known->minor == number[1])
            ruby.version = known;
    if (!ruby.version)
        return leave_alone(number, " is an unknown version", "");

    const char *missing = module_bind(home, needed, COUNT_OF(needed));
    if (missing)
        return leave_alone(number, " lacks ", missing);

    for (size_t i = 0; i < COUNT_OF(newer); i++)
        module_bind(home, &newer[i], 1);
    return true;
}
