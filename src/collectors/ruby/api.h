/* The part of Ruby's C interface that the collector calls, and the facts that differ by version.
 * Nothing in `ruby` may be called before the VM has started or after it has stopped. */
#ifndef GCSTRESS_COLLECTORS_RUBY_API_H
#define GCSTRESS_COLLECTORS_RUBY_API_H

#include "platform/compiler.h"
#include "platform/elf/module.h"

#include <sys/types.h>

typedef uintptr_t VALUE;
typedef uintptr_t ID;

/* From ruby.h, 3.1 to 4.0. */
enum { QFALSE = 0, QTRUE = 0x14 };
enum { T_STRING = 0x05, T_ARRAY = 0x07, T_DATA = 0x0c, T_MASK = 0x1f };
enum { EVENT_NEWOBJ = 0x100000, EVENT_FREEOBJ = 0x200000, EVENT_GC_ENTER = 0x2000000 };
enum { EVENT_GC_END_SWEEP = 0x1000000, EVENT_GC_EXIT = 0x4000000, EVENT_SCRIPT_COMPILED = 0x2000 };
enum { PASS_KEYWORDS = 1, PASS_CALLED_KEYWORDS = 3 };
enum { HOOK_SAFE = 1, HOOK_RAW_ARG = 4 };

/* How every object begins, 3.1 to 4.0. */
struct object_header {
    VALUE flags, klass;
};

/* rb_data_type_t, 3.1 to 4.0. With no flags, dfree runs as a finalizer. */
struct data_type {
    const char *name;
    void (*dmark)(void *), (*dfree)(void *), (*dsize)(void), (*dcompact)(void *);
    void *reserved, *parent, *data;
    VALUE flags;
};

typedef void event_fn(VALUE data, void *event);
typedef void thread_event_fn(uint32_t event, const VALUE *thread, void *data);

struct ruby_version {
    int major, minor;
    bool expands_heap;      /* verify_compaction_references takes expand_heap: */
    unsigned compact_space; /* slots for each live object, at which a compaction moves them all */
    /* Where that figure is unsure, so many compactions after the first get new pages anyway. */
    unsigned expansions;
    bool flags_typed_data; /* a flag marks typed data, whose type is then in the fourth word */
};

struct ruby_api {
    const struct ruby_version *version;
    bool knows_layout; /* false for a later version, whose objects may look different */
    VALUE nil;

    int (*ruby_thread_has_gvl_p)(void);
    int (*ruby_stack_check)(void);
    int (*rb_thread_alone)(void);
    VALUE (*rb_thread_current)(void);
    void (*rb_thread_check_ints)(void);
    void (*rb_set_end_proc)(void (*run)(VALUE), VALUE data);

    void *(*ruby_xmalloc)(size_t size);
    void *(*ruby_xmalloc2)(size_t count, size_t size);
    void *(*ruby_xcalloc)(size_t count, size_t size);
    void *(*ruby_xrealloc)(void *block, size_t size);
    void *(*ruby_xrealloc2)(void *block, size_t count, size_t size);
    void (*ruby_xfree)(void *block);

    int (*rb_during_gc)(void);
    size_t (*rb_gc_count)(void);
    size_t (*rb_gc_stat)(VALUE key);
    VALUE (*rb_gc_start)(void);
    VALUE (*rb_gc_disable)(void);
    VALUE (*rb_gc_enable)(void);
    void (*rb_gc_adjust_memory_usage)(ssize_t bytes);
    VALUE (*rb_gc_location)(VALUE object);
    void (*rb_gc_register_address)(VALUE *variable);
    void (*rb_gc_register_mark_object)(VALUE object);

    void (*rb_add_event_hook2)(event_fn *run, uint32_t events, VALUE data, int flags);
    int (*rb_remove_event_hook)(event_fn *run);
    uint32_t (*rb_tracearg_event_flag)(void *event);
    VALUE (*rb_tracearg_object)(void *event);

    int (*rb_profile_frames)(int start, int limit, VALUE *frames, int *lines);
    VALUE (*rb_profile_frame_path)(VALUE frame);
    VALUE (*rb_profile_frame_method_name)(VALUE frame);

    ID (*rb_intern)(const char *name);
    VALUE (*rb_id2sym)(ID name);
    VALUE (*rb_path2class)(const char *name);
    VALUE (*rb_obj_class)(VALUE object);
    VALUE (*rb_class_superclass)(VALUE klass);
    VALUE (*rb_mod_name)(VALUE module);
    VALUE (*rb_obj_is_kind_of)(VALUE object, VALUE klass);
    int (*rb_respond_to)(VALUE object, ID method);
    VALUE (*rb_obj_method)(VALUE object, VALUE name);
    VALUE (*rb_singleton_class)(VALUE object);
    VALUE (*rb_method_call_kw)(int count, const VALUE *arguments, VALUE method, int kw);
    VALUE (*rb_funcallv)(VALUE receiver, ID method, int count, const VALUE *arguments);
    VALUE (*rb_funcallv_kw)(VALUE receiver, ID method, int count, const VALUE *arguments, int kw);
    VALUE (*rb_protect)(VALUE (*run)(VALUE), VALUE data, int *state);
    void (*rb_define_method)(VALUE klass, const char *name, any_fn *run, int arity);
    void (*rb_remove_method)(VALUE klass, const char *name);
    VALUE (*rb_data_typed_object_wrap)(VALUE klass, void *data, const struct data_type *type);
    VALUE (*rb_str_tmp_new)(long length);
    VALUE (*rb_hash_new)(void);
    VALUE (*rb_hash_aref)(VALUE hash, VALUE key);
    VALUE (*rb_hash_aset)(VALUE hash, VALUE key, VALUE value);
    VALUE (*rb_ary_shift)(VALUE array);
    char *(*rb_string_value_ptr)(volatile VALUE *string);
    char *(*rb_string_value_cstr)(volatile VALUE *string);

    /* In 3.1 to 4.0; a later version may lack them. */
    void (*rb_postponed_job_flush)(void *vm);
    void *(*ruby_sized_xrealloc)(void *block, size_t size, size_t old_size);
    void *(*ruby_sized_xrealloc2)(void *block, size_t count, size_t size, size_t old_count);
    int (*rb_postponed_job_register_one)(unsigned flags, void (*run)(void *), void *data);
    void (*rb_objspace_each_objects)(int (*visit)(void *start, void *end, size_t stride,
                                                  void *data),
                                     void *data);
    void (*rb_objspace_reachable_objects_from)(VALUE object, void (*visit)(VALUE child, void *data),
                                               void *data);

    /* From 3.2; NULL before. */
    size_t (*rb_gc_obj_slot_size)(VALUE object);

    /* From 3.3; NULL before. */
    unsigned (*rb_postponed_job_preregister)(unsigned flags, void (*run)(void *), void *data);
    void (*rb_postponed_job_trigger)(unsigned job);
    void *(*rb_internal_thread_add_event_hook)(thread_event_fn *run, uint32_t events, void *data);
    int (*rb_internal_thread_specific_key_create)(void);
    void *(*rb_internal_thread_specific_get)(VALUE thread, int key);
    void (*rb_internal_thread_specific_set)(VALUE thread, int key, void *data);

    /* From 3.4; NULL before. */
    bool (*rb_thread_lock_native_thread)(void);
    bool (*rb_gc_modular_gc_loaded_p)(void);
};

extern HIDDEN struct ruby_api ruby;

/* Fills in `ruby`, or notes why this Ruby is left alone. */
bool ruby_api_bind(const struct module *home);

/* Learns what can only be asked of a running VM. */
void ruby_api_start(void);

static inline VALUE ruby_symbol(const char *name)
{
    return ruby.rb_id2sym(ruby.rb_intern(name));
}

#endif
