#include "collectors/ruby/verifier/internal.h"
#include "core/test.h"
#include "platform/map.h"
#include "platform/pages.h"

/* Each of these limits is worth about two seconds. */
enum { BIRTH_LIMIT = 2000000 };
enum { WORD_LIMIT = 1 << 29 };

/* The cheap look covers only the small structs that a call has made or been given. */
enum { SMALL_STRUCT_BYTES = 1024 };

static struct map births; /* from an object to its trace */
static size_t birth_count;

/* From the address of a word to a hash of its value, above the trace of the code that stored it. */
static struct map stores;
static size_t words_seen;

static trace_id outside_method;
static struct {
    const struct ruby_method *method;
    trace_id trace; /* made on first need */
} storer;

static bool is_recording(void)
{
    return verifying_fully() && test_current().is_wanted;
}

void history_see_new_object(VALUE object)
{
    if (!is_recording() || birth_count++ >= BIRTH_LIMIT)
        return;

    struct place place = {0};

    verifier_locate(&place);

    trace_id made = place.call || extension_frame() ? trace_with(&place) : trace_of_place(&place);

    if (made != NO_TRACE)
        map_put(&births, object, made);
}

void history_see_dead_object(VALUE object)
{
    map_remove(&births, object);
}

trace_id birth_of(VALUE object)
{
    return (trace_id)map_get(&births, object);
}

void history_follow_compaction(void)
{
    struct map moved = {0};

    for (size_t i = 0; i < births.capacity; i++)
        if (births.slots[i].value != 0)
            map_put(&moved, ruby.rb_gc_location(births.slots[i].key), births.slots[i].value);
    if (births.slots)
        pages_unmap(births.slots, births.capacity * sizeof *births.slots);
    births = moved;
}

static uintptr_t value_hash(const uintptr_t *word)
{
    return (hash_number(0, *word) | 1) << TRACE_BITS;
}

static bool is_recorded(const uintptr_t *word, uintptr_t record)
{
    return (record ^ value_hash(word)) >> TRACE_BITS == 0;
}

static trace_id trace_in(uintptr_t record)
{
    return (trace_id)(record & ((1 << TRACE_BITS) - 1));
}

trace_id storer_of(const uintptr_t *word)
{
    uintptr_t record = map_get(&stores, (uintptr_t)word);

    return is_recorded(word, record) ? trace_in(record) : NO_TRACE;
}

trace_id storing_line(trace_id store, trace_id made)
{
    return is_same_function(extension_frame_of(store), extension_frame_of(made)) ? made : store;
}

static trace_id trace_of_storer(void)
{
    struct place place = {0};

    if (!storer.method)
        return outside_method;
    if (storer.trace == NO_TRACE) {
        verifier_locate(&place);
        place.native = ruby_method_address(storer.method);
        place.call = NULL;
        storer.trace = trace_of_place(&place);
    }
    return storer.trace;
}

static void record_stores(const struct region *region)
{
    for (size_t i = 0; i < region->size / sizeof(VALUE); i++) {
        const uintptr_t *word = &region->words[i];

        if (may_be_object(*word) && !is_recorded(word, map_get(&stores, (uintptr_t)word)))
            map_put(&stores, (uintptr_t)word, value_hash(word) | trace_of_storer());
    }
}

static void record_latest_stores(void)
{
    struct holder *holder = latest_holder();

    for (size_t i = 0; i < HOLDERS_PER_CALL && holder; i++, holder = holder->older) {
        struct region region = struct_of(holder);

        if (region.size <= SMALL_STRUCT_BYTES)
            record_stores(&region);
    }
}

void history_accept_stores(void)
{
    storer.method = NULL;
    outside_method = NO_TRACE;
    record_latest_stores();
}

void history_look_for_stores(const struct ruby_method *method)
{
    storer.method = method;
    storer.trace = NO_TRACE;
    if (method)
        outside_method = NO_TRACE;
    if (is_recording() && words_seen < WORD_LIMIT)
        words_seen += each_region(record_stores, WORDS_PER_LOOK);
    else if (method)
        record_latest_stores();
}

static void record_updates(const struct region *region)
{
    /* A struct that lies in its object's slot may have moved to where another one was. */
    bool has_stayed = region->kind != STRUCT || !wrapping_of(region->holder->object).is_embedded;

    for (size_t i = 0; i < region->size / sizeof(VALUE); i++) {
        const uintptr_t *word = &region->words[i];
        uintptr_t record = map_get(&stores, (uintptr_t)word);

        if (may_be_object(*word) && !is_recorded(word, record))
            map_put(&stores, (uintptr_t)word,
                    value_hash(word) | (has_stayed ? trace_in(record) : NO_TRACE));
    }
}

void history_accept_updates(void)
{
    each_region(record_updates, WORDS_PER_LOOK);
}

static void record_static_stores(const struct region *region)
{
    words_seen += region->size / sizeof(VALUE);
    record_stores(region);
}

/* The function that makes this call is taken for the one that has stored since the last. */
void history_see_call_outside_method(void)
{
    if (!is_recording() || words_seen > WORD_LIMIT)
        return;
    storer.method = NULL;
    outside_method = trace_here();
    each_static_region(record_static_stores);
}
