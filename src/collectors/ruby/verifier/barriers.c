/* A type with RUBY_TYPED_WB_PROTECTED promises a write barrier for each reference that it stores.
 * Whether a broken promise loses an object depends on ages and on the slices of incremental
 * marking, so this checks the promise itself, as each collection begins. */
#include "collectors/ruby/extensions.h"
#include "collectors/ruby/verifier/internal.h"
#include "platform/elf/hook.h"
#include "platform/map.h"

#include <string.h>

/* From fl_type.h and value_type.h, 3.1 to 4.0. */
enum { TYPE_IS_PROTECTED = 1 << 5 };
enum { T_CLASS = 0x02, T_MODULE = 0x03, T_SYMBOL = 0x14 };

/* The types of which an extension has ever unprotected an object. Copies inherit that. */
static struct map unprotected_types;

bool is_protected(const struct holder *holder)
{
    const struct data_type *type = wrapping_of(holder->object).type;

    return type && type->flags & TYPE_IS_PROTECTED && !map_get(&unprotected_types, (uintptr_t)type);
}

static bool is_known(const struct holder *holder, VALUE object)
{
    return count_among((struct children){holder->known, holder->known_count}, object) > 0;
}

/* A holder with too many references goes unchecked until it has fewer. */
static void add_known(struct holder *holder, VALUE object)
{
    if (is_known(holder, object))
        return;
    if (holder->known_count < KNOWN_LIMIT)
        holder->known[holder->known_count++] = object;
    else
        holder->has_baseline = false;
}

static void accept_references(const struct region *region)
{
    struct holder *holder = region->holder;

    holder->known_count = 0;
    holder->has_baseline = region->size != 0;
    for (size_t i = 0; i < region->size / sizeof(VALUE) && holder->has_baseline; i++)
        if (may_be_object(region->words[i]) && region->words[i] % sizeof(VALUE) == 0)
            add_known(holder, region->words[i]);
}

/* The call that makes a holder may fill it with no barriers, as long as nothing collects. */
void barriers_accept_new_holders(void)
{
    for (struct holder *holder = latest_holder(); holder && holder->is_new;
         holder = holder->older) {
        holder->is_new = false;

        struct region region = struct_of(holder);

        if (!holder->has_baseline && is_protected(holder))
            accept_references(&region);
    }
}

static VALUE sought;
static bool is_in_statics;

static void seek(const struct region *region)
{
    is_in_statics |=
        count_among((struct children){region->words, region->size / sizeof(VALUE)}, sought) > 0;
}

/* Whether the object lives for as long as the holder does, whatever the collector is told. */
static bool needs_no_barrier(const struct holder *holder, VALUE object)
{
    unsigned type = ((const struct object_header *)object)->flags & T_MASK;
    const char *class_name = class_name_of(object);

    if (object == holder->object || type == T_SYMBOL ||
        ((type == T_CLASS || type == T_MODULE) && ruby.rb_mod_name(object) != ruby.nil) ||
        (class_name && strcmp(class_name, "Encoding") == 0))
        return true;
    sought = object;
    is_in_statics = false;
    each_static_region(seek);
    return is_in_statics;
}

/* A reference that the collector finds more often than the struct has it is also an instance
 * variable, and Ruby has stored that with a barrier. */
static bool is_marked_from_struct_alone(const struct region *region, VALUE object)
{
    size_t marks = count_among(children_of(region->holder), object);

    return marks > 0 &&
           marks <=
               count_among((struct children){region->words, region->size / sizeof(VALUE)}, object);
}

static void report(const struct region *region, size_t index)
{
    VALUE object = region->words[index];
    trace_id storer = storing_line(storer_of(&region->words[index]), birth_of(object));
    struct fault fault = {
        .class = FAULT_RUBY_MISSING_BARRIER,
        .object = {class_name_of(object), birth_of(object)},
        .lost = storer,
        .suspects = {storer},
    };

    describe_holder(&fault, region, index, class_name_of(region->holder->object));
    fault_report(&fault);
}

void barriers_check(const struct region *region)
{
    struct holder *holder = region->holder;

    if (region->kind != STRUCT || !is_protected(holder))
        return;
    for (size_t i = 0; holder->has_baseline && i < region->size / sizeof(VALUE); i++) {
        VALUE object = region->words[i];

        if (object != 0 && object_at(object) == object && !is_known(holder, object) &&
            is_marked_from_struct_alone(region, object) && !needs_no_barrier(holder, object) &&
            ruby_extension_is_under_test(wrapping_of(holder->object).type))
            report(region, i);
    }
    accept_references(region);
}

static struct holder *holder_in(const struct call *call)
{
    return ruby_verifier_is_on ? holder_of(call->arguments[0]) : NULL;
}

static void enter_barrier(struct call *call)
{
    struct holder *holder = holder_in(call);

    if (holder && holder->has_baseline)
        add_known(holder, call->arguments[1]);
}

static void enter_remember(struct call *call)
{
    struct holder *holder = holder_in(call);

    if (holder)
        holder->has_baseline = false;
}

static void enter_unprotect(struct call *call)
{
    const struct holder *holder = holder_in(call);

    if (holder)
        map_put(&unprotected_types, (uintptr_t)wrapping_of(holder->object).type, true);
}

static struct hook hooks[] = {
    {.name = "rb_gc_writebarrier", .on_entry = enter_barrier},
    {.name = "rb_gc_writebarrier_remember", .on_entry = enter_remember},
    {.name = "rb_gc_writebarrier_unprotect", .on_entry = enter_unprotect},
};

void barriers_attach(const struct module *home)
{
    hooks_resolve(hooks, COUNT_OF(hooks), home);
}

void barriers_adopt(const struct module *module)
{
    hooks_apply(hooks, COUNT_OF(hooks), module);
}
