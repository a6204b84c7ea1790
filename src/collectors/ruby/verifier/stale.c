/* Extensions keep many stale words that they never read again, so a stale word proves nothing.
 * It is replaced by a tag, which faults if it is ever used. */
#include "collectors/ruby/verifier/internal.h"
#include "evidence/tag.h"
#include "platform/map.h"
#include "platform/pages.h"

enum { WATCH_LIMIT = 1 << 16 };

/* Past this many tags, words that differ only in their history share one. */
enum { DETAILED_TAGS = 1 << 15 };

/* The bits of a word that its tag keeps. So pointers into one object keep their distances, and a
 * small field is unharmed if the rest of its word only happens to be left from an address. */
enum { KEPT_BITS = 0xffff };

struct watch {
    struct region region;
    size_t index;
    uintptr_t value;
    struct watch *first; /* of those for the same object, which has the next five */
    VALUE object;
    enum { UNCHANGED, DIED, MOVED } fate;
    const char *object_type;
    trace_id made, borrower;

    const char *holder_type;
    trace_id storer;
    bool is_marked, is_tagged;
};

static struct watch *watches;
static size_t watch_count;
static struct map watched; /* from an object to its first watch */
static struct map tags;    /* from a hash of a fault to its tag */

static bool is_worth_watching(const struct region *region, uintptr_t word, VALUE object)
{
    /* Ruby itself keeps and pins an object whose address is on the stack. */
    if (region->kind == STACK)
        return word != object;
    /* A finalizer may still compare the word with the address of its object, and then clear it. */
    return verifying_fully() || (word == object && !has_finalizer(object));
}

static struct watch *add_watch(const struct region *region, size_t index, VALUE object)
{
    struct watch *watch = &watches[watch_count], *first = (struct watch *)map_get(&watched, object);

    if (!first && !map_put(&watched, object, (uintptr_t)watch))
        return NULL;
    watch_count++;
    *watch = (struct watch){.region = *region,
                            .index = index,
                            .value = region->words[index],
                            .first = first ? first : watch,
                            .object = object,
                            .storer = storer_of(&region->words[index])};
    if (!first) {
        watch->object_type = class_name_of(object);
        watch->made = birth_of(object);
    }
    return watch;
}

void stale_watch(const struct region *region)
{
    struct children children = {0};
    const char *holder_type = NULL;

    if (!watches && !(watches = pages_map(WATCH_LIMIT * sizeof *watches)))
        return;
    for (size_t i = 0; i < region->size / sizeof(VALUE) && watch_count < WATCH_LIMIT; i++) {
        VALUE object = object_at(region->words[i]);
        struct watch *watch = object && is_worth_watching(region, region->words[i], object)
                                  ? add_watch(region, i, object)
                                  : NULL;

        if (!watch || !region->holder)
            continue;
        if (!children.objects) {
            children = children_of(region->holder);
            holder_type = class_name_of(region->holder->object);
        }
        watch->holder_type = holder_type;
        watch->is_marked = watch->value == object && count_among(children, object) > 0;
    }
}

void stale_set_borrower(VALUE object, trace_id borrower)
{
    struct watch *first = (struct watch *)map_get(&watched, object);

    if (first)
        first->borrower = borrower;
}

void stale_see_dead_object(VALUE object)
{
    struct watch *first = watch_count > 0 ? (struct watch *)map_get(&watched, object) : NULL;

    if (first && first->fate == UNCHANGED)
        first->fate = DIED;
}

void stale_follow_compaction(void)
{
    for (struct watch *watch = watches; watch < watches + watch_count; watch++)
        if (watch->first == watch && watch->fate == UNCHANGED &&
            ruby.rb_gc_location(watch->object) != watch->object)
            watch->fate = MOVED;
}

static enum fault_class class_of(const struct watch *watch)
{
    const struct holder *holder = watch->region.holder;
    bool has_moved = watch->first->fate == MOVED;

    if (watch->region.kind == STACK)
        return has_moved ? FAULT_RUBY_MOVED_IN_CALL : FAULT_RUBY_MISSING_GUARD;
    if (watch->value != watch->object)
        return has_moved ? FAULT_RUBY_MOVED_CONTENTS : FAULT_RUBY_FREED_CONTENTS;
    if (watch->region.kind == STATICS)
        return has_moved ? FAULT_RUBY_MOVED_GLOBAL : FAULT_RUBY_FREED_GLOBAL;
    if (has_moved)
        return watch->is_marked ? FAULT_RUBY_NOT_UPDATED : FAULT_RUBY_NOT_PINNED;
    if (!holder)
        return FAULT_RUBY_NOT_WRAPPED;
    if (watch->is_marked && is_protected(holder))
        return FAULT_RUBY_LOST_TO_BARRIER;
    return wrapping_of(holder->object).has_marking ? FAULT_RUBY_NOT_MARKED : FAULT_RUBY_NO_DMARK;
}

/* The fix changes the type's own function if it has one, and else adds one for the storer's sake.
 */
static void add_suspects(struct fault *fault, const struct watch *watch)
{
    const struct holder *holder = watch->region.holder;
    struct wrapping wrapping = holder ? wrapping_of(holder->object) : (struct wrapping){0};
    const void *dcompact = wrapping.type ? (const void *)(uintptr_t)wrapping.type->dcompact : NULL;
    trace_id *suspect = fault->suspects;

    if (fault->class == FAULT_RUBY_NOT_UPDATED && extension_holds(dcompact))
        *suspect++ = trace_of_function(dcompact);
    else if (fault->class != FAULT_RUBY_NOT_UPDATED && fault->class != FAULT_RUBY_LOST_TO_BARRIER &&
             wrapping.dmark)
        *suspect++ = trace_of_function(wrapping.dmark);
    if (watch->region.kind == STACK)
        *suspect++ = watch->first->borrower;
    else if (watch->storer != NO_TRACE)
        *suspect++ = storing_line(watch->storer, watch->first->made);

    if (fault->class == FAULT_RUBY_NOT_UPDATED)
        *suspect = trace_of_function(wrapping.dmark);
}

static uintptr_t tag_for(const struct watch *watch, trace_id collection)
{
    struct fault fault = {.class = class_of(watch), .object.type = watch->first->object_type};

    if (tags.count < DETAILED_TAGS) {
        fault.object.made = watch->first->made;
        fault.lost = collection;
    }
    describe_holder(&fault, &watch->region, watch->index, watch->holder_type);
    add_suspects(&fault, watch);

    const uintptr_t facts[] = {fault.class,         (uintptr_t)fault.object.type,
                               fault.object.made,   fault.lost,
                               fault.suspects[0],   fault.suspects[1],
                               fault.holder.made,   (uintptr_t)fault.holder.type,
                               fault.holder.offset, (uintptr_t)fault.holder.variable};
    uint64_t key = 0;

    for (size_t i = 0; i < COUNT_OF(facts); i++)
        key = hash_number(key, facts[i]);

    uintptr_t tag = map_get(&tags, key);

    if (tag == 0 && (tag = tag_new(&fault)) != 0)
        map_put(&tags, key, tag);
    return tag;
}

void stale_tag(trace_id collection)
{
    for (struct watch *watch = watches; watch < watches + watch_count; watch++) {
        if (watch->is_tagged || watch->first->fate == UNCHANGED)
            continue;
        watch->is_tagged = true;

        uintptr_t *words = region_words_now(&watch->region), value = watch->value;
        uintptr_t tag = words && words[watch->index] == value ? tag_for(watch, collection) : 0;

        /* A thread without the GVL may be writing there. */
        if (tag != 0)
            __atomic_compare_exchange_n(&words[watch->index], &value,
                                        (tag & ~(uintptr_t)KEPT_BITS) | (value & KEPT_BITS), false,
                                        __ATOMIC_RELAXED, __ATOMIC_RELAXED);
    }
}

void stale_forget(void)
{
    for (; watch_count > 0; watch_count--)
        map_remove(&watched, watches[watch_count - 1].object);
}
