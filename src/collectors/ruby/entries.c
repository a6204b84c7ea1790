
#include "collectors/ruby/api.h"
#include "collectors/ruby/calls.h"
#include "collectors/ruby/overflow.h"
#include "collectors/ruby/places.h"
#include "collectors/ruby/verifier/verifier.h"
#include "journal/writer.h"
#include "platform/elf/hook.h"

static void enter_constructor(struct call *call)
{
    /* A register that is no argument may still hold an object that the extension has let go of. */
    for (size_t unused = call->hook->data; unused < COUNT_OF(call->arguments); unused++)
        call->arguments[unused] = 0;
    ruby_place_at_constructor(call->caller);
}

static void enter_data_constructor(struct call *call)
{
    enter_constructor(call);
    if (ruby_verifier_is_on)
        ruby_verifier_see_wrap(call->caller, false);
}

static void enter_struct_constructor(struct call *call)
{
    enter_constructor(call);
    if (ruby_verifier_is_on)
        ruby_verifier_see_wrap(call->caller, true);
}

static void enter_reader(struct call *call)
{
    ruby_place_at_reader(call->caller);
}

/* The class is one of an allocator's first two arguments, and no later one is an object. Their
 * number varies with the version, so the other registers cannot be cleared. They may still hold an
 * object that the extension has let go of, and are inverted to hide it from the collector. */
static void invert_later_arguments(struct call *call)
{
    for (size_t i = 2; i < COUNT_OF(call->arguments); i++)
        call->arguments[i] = ~call->arguments[i];
}

static void enter_allocator(struct call *call)
{
    overflow_early();
    invert_later_arguments(call);
    ruby_place_at_object(call->caller);
    invert_later_arguments(call);
}

/* Before 3.3, Ruby allocates before it lists the address, and a collection there frees what the
 * variable already holds. That is a fault of Ruby's, which would fail most extensions as they load
 * and hide their own. This keeps the object on the stack meanwhile, as later versions do. */
static void register_address(VALUE *variable)
{
    volatile VALUE object = *variable;

    ruby.rb_gc_register_address(variable);
    (void)object;
}

/* In 3.1 to 4.0, a constructor always makes an object, and does so before it has finished reading
 * what its arguments point to. A reader only may allocate before it has finished reading. */
// clang-format off
#define CONSTRUCTOR(function, arity) {.name = #function, .on_entry = enter_constructor, .data = (arity)}
#define DATA_CONSTRUCTOR(function, arity) {.name = #function, .on_entry = enter_data_constructor, .data = (arity)}
#define STRUCT_CONSTRUCTOR(function, arity) {.name = #function, .on_entry = enter_struct_constructor, .data = (arity)}
#define READER(function) {.name = #function, .on_entry = enter_reader}
#define ALLOCATOR(function) {.name = #function, .on_entry = enter_allocator}
// clang-format on
enum { VARIADIC = 6 };

static struct hook entries[] = {
    CONSTRUCTOR(rb_str_new, 2),
    CONSTRUCTOR(rb_str_new_cstr, 1),
    CONSTRUCTOR(rb_str_new_static, 2),
    CONSTRUCTOR(rb_usascii_str_new, 2),
    CONSTRUCTOR(rb_usascii_str_new_cstr, 1),
    CONSTRUCTOR(rb_usascii_str_new_static, 2),
    CONSTRUCTOR(rb_utf8_str_new, 2),
    CONSTRUCTOR(rb_utf8_str_new_cstr, 1),
    CONSTRUCTOR(rb_utf8_str_new_static, 2),
    CONSTRUCTOR(rb_enc_str_new, 3),
    CONSTRUCTOR(rb_enc_str_new_cstr, 2),
    CONSTRUCTOR(rb_enc_str_new_static, 3),
    CONSTRUCTOR(rb_external_str_new, 2),
    CONSTRUCTOR(rb_external_str_new_cstr, 1),
    CONSTRUCTOR(rb_external_str_new_with_enc, 3),
    CONSTRUCTOR(rb_locale_str_new, 2),
    CONSTRUCTOR(rb_locale_str_new_cstr, 1),
    CONSTRUCTOR(rb_filesystem_str_new, 2),
    CONSTRUCTOR(rb_filesystem_str_new_cstr, 1),
    CONSTRUCTOR(rb_str_buf_new, 1),
    CONSTRUCTOR(rb_str_buf_new_cstr, 1),
    CONSTRUCTOR(rb_str_dup, 1),
    CONSTRUCTOR(rb_str_plus, 2),
    CONSTRUCTOR(rb_str_subseq, 3),
    CONSTRUCTOR(rb_sprintf, VARIADIC),
    CONSTRUCTOR(rb_enc_sprintf, VARIADIC),
    CONSTRUCTOR(rb_vsprintf, 2),
    CONSTRUCTOR(rb_ary_new, 0),
    CONSTRUCTOR(rb_ary_new_capa, 1),
    CONSTRUCTOR(rb_ary_new_from_args, VARIADIC),
    CONSTRUCTOR(rb_ary_new_from_values, 2),
    CONSTRUCTOR(rb_ary_dup, 1),
    CONSTRUCTOR(rb_assoc_new, 2),
    CONSTRUCTOR(rb_hash_new, 0),
    CONSTRUCTOR(rb_hash_new_capa, 1),
    CONSTRUCTOR(rb_hash_dup, 1),
    DATA_CONSTRUCTOR(rb_data_object_wrap, 4),
    STRUCT_CONSTRUCTOR(rb_data_object_zalloc, 4),
    DATA_CONSTRUCTOR(rb_data_typed_object_wrap, 3),
    STRUCT_CONSTRUCTOR(rb_data_typed_object_zalloc, 3),
    CONSTRUCTOR(rb_obj_alloc, 1),
    CONSTRUCTOR(rb_class_new_instance, 3),
    CONSTRUCTOR(rb_struct_new, VARIADIC),
    CONSTRUCTOR(rb_range_new, 3),
    CONSTRUCTOR(rb_time_new, 2),
    CONSTRUCTOR(rb_time_nano_new, 2),
    CONSTRUCTOR(rb_proc_new, 2),
    CONSTRUCTOR(rb_exc_new, 3),
    CONSTRUCTOR(rb_exc_new_cstr, 2),
    CONSTRUCTOR(rb_raise, VARIADIC),
    READER(rb_str_cat),
    READER(rb_str_cat_cstr),
    READER(rb_str_buf_cat),
    READER(rb_enc_str_buf_cat),
    READER(rb_str_catf),
    READER(rb_interned_str),
    READER(rb_interned_str_cstr),
    READER(rb_enc_interned_str),
    READER(rb_intern2),
    READER(rb_intern3),
    READER(rb_cstr2inum),
    READER(rb_cstr_to_inum),
    READER(rb_integer_unpack),
    READER(rb_reg_new),
    READER(rb_enc_reg_new),
    READER(rb_ary_cat),
    {.name = "rb_gc_register_address", .replacement = (any_fn *)register_address},
    {.name = "rb_global_variable", .replacement = (any_fn *)register_address},
};

/* What the rest of Ruby calls in gc.c for a slot. No version has them all. */
static struct hook allocators[] = {
    ALLOCATOR(rb_wb_protected_newobj_of),   ALLOCATOR(rb_ec_wb_protected_newobj_of),
    ALLOCATOR(rb_wb_unprotected_newobj_of), ALLOCATOR(rb_newobj_of),
    ALLOCATOR(rb_data_typed_object_zalloc),
};

void ruby_entries_attach(const struct module *home)
{
    ruby_calls_attach(home);
    hooks_resolve(entries, COUNT_OF(entries), home);
    hooks_resolve(allocators, COUNT_OF(allocators), home);
    /* A static libruby, or one linked with -Bsymbolic-functions, has no imports of its own. */
    if (hooks_apply(allocators, COUNT_OF(allocators), home) == 0 &&
        direct_calls_redirect(allocators, COUNT_OF(allocators), home) == 0)
        journal_note(
            "ruby's own calls of its allocator could not be hooked, so an extension's call "
            "collects only in xmalloc and in the commonest functions that make objects");
}

bool ruby_entries_adopt(const struct module *module)
{
    return hooks_apply(entries, COUNT_OF(entries), module) + ruby_calls_adopt(module) > 0;
}
