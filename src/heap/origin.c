#include "heap/origin.h"

#include "core/options.h"
#include "core/thread.h"
#include "journal/modules.h"
#include "journal/writer.h"
#include "platform/arch/arch.h"
#include "platform/pages.h"
#include "platform/stack/outline.h"

#include <string.h>

enum {
    BUCKET_BITS = 16,
    GUESS_BITS = 12,
    ORIGIN_LIMIT = 1 << ORIGIN_BITS,
    JOURNAL_RESERVE = 8 << 20, /* for sites and findings, which matter more than a profile */
};

static struct origin **origins;
static _Atomic origin_id count;
static _Atomic unsigned arrivals;

/* Empty again in a forked child. */
static struct {
    _Atomic(struct origin *) buckets[1 << BUCKET_BITS];
    _Atomic(struct origin *) guesses[1 << GUESS_BITS]; /* by the caller and its stack pointer */
} * known;

static uint64_t mix(uint64_t hash, uint64_t value)
{
    return ((hash << 5 | hash >> 59) ^ value) * 0x9e3779b97f4a7c15;
}

journal_location location_of(const void *address)
{
    struct module module;

    if (!module_at(address, &module))
        return 0;

    uint64_t in_file = (uintptr_t)address - module.bias;
    uint64_t ref = journal_module(&module, 0) / JOURNAL_ALIGNMENT;
    return ref == 0 || in_file >> JOURNAL_ADDRESS_BITS ? 0 : ref << JOURNAL_ADDRESS_BITS | in_file;
}

static struct journal_stack *write_record(struct origin *origin)
{
    struct journal_stack *record =
        journal_add(sizeof *record + origin->depth * sizeof record->frames[0]);

    if (record == NULL)
        return NULL;
    record->depth = origin->depth;
    for (size_t i = 0; i < origin->depth; i++)
        record->frames[i] = location_of(origin->frames[i]);
    journal_commit(&record->record, JOURNAL_STACK);
    origin->ref = journal_ref_of(record);
    origin->ref_generation = journal_generation;
    return record;
}

void origins_forked(void)
{
    origins[0]->generation = journal_generation;
    origins[0]->counter = write_record(origins[0]);
}

bool origins_start(void)
{
    origins = pages_map(ORIGIN_LIMIT * sizeof *origins);
    known = pages_map_unforked(sizeof *known);
    if (origins == NULL || known == NULL || (origins[0] = pages_carve(sizeof **origins)) == NULL)
        return false;
    count = 1;
    origins_forked();
    return true;
}

void origins_doubt(void)
{
    /* The loader's lock orders this before any call into the module. */
    atomic_fetch_add_explicit(&arrivals, 1, memory_order_relaxed);
}

static uint64_t homes_of(const void *const *frames, size_t depth)
{
    struct module module = {0};
    uint64_t hash = 0;

    for (size_t i = 0; i < depth; i++)
        if (!module_holds(&module, frames[i]) && module_at(frames[i], &module))
            for (const char *letter = module.path; *letter != '\0'; letter++)
                hash = mix(hash, (unsigned char)*letter);
    return hash;
}

static NOINLINE bool confirm(struct origin *origin, unsigned now)
{
    if (homes_of(origin->frames, origin->depth) != origin->homes)
        return false;
    atomic_store_explicit(&origin->confirmed, now, memory_order_relaxed);
    return true;
}

static ALWAYS_INLINE bool is_at_home(struct origin *origin)
{
    unsigned now = atomic_load_explicit(&arrivals, memory_order_relaxed);

    return LIKELY(atomic_load_explicit(&origin->confirmed, memory_order_relaxed) == now) ||
           confirm(origin, now);
}

static _Atomic(struct origin *) *bucket_of(uint64_t hash)
{
    return &known->buckets[hash >> (64 - BUCKET_BITS)];
}

/* Equal hashes are taken for equal stacks: of a million, two collide in one run of 30 million. */
static ALWAYS_INLINE struct origin *find(struct origin *origin, uint64_t hash)
{
    while (origin != NULL && (origin->hash != hash || !is_at_home(origin)))
        origin = origin->next;
    return origin;
}

static struct origin *make(uint64_t hash, const struct stack_start *start,
                           const void *const *frames, size_t depth)
{
    if (origin_count() == ORIGIN_LIMIT)
        return NULL;

    origin_id id = atomic_fetch_add_explicit(&count, 1, memory_order_relaxed);
    size_t size = sizeof(struct origin) + depth * (sizeof *frames + sizeof(uint32_t));
    struct origin *origin = id < ORIGIN_LIMIT ? pages_carve(size) : NULL;
    if (origin == NULL)
        return NULL;
    if (id == ORIGIN_LIMIT - 1)
        journal_note("the heap has no room for more stacks, so later ones are unknown");
    origin->hash = hash;
    origin->confirmed = atomic_load_explicit(&arrivals, memory_order_relaxed);
    origin->homes = homes_of(frames, depth);
    origin->generation = journal_generation;
    origin->id = id;
    origin->depth = (uint32_t)depth;
    memcpy(origin->frames, frames, depth * sizeof *frames);

    uint32_t *places = (uint32_t *)&origin->frames[depth];
    if (outline_measure(start, frames, depth, options.depth.number, places))
        origin->outline = places;
    if (journal_on_disk && journal_has_room(JOURNAL_RESERVE))
        origin->counter = write_record(origin);
    else if (journal_on_disk)
        journal_note("the journal has no room for more stacks, so a profile shows some as \"?\"");
    return origins[id] = origin;
}

/* Of two threads that meet a new stack at once, one leaves its origin unused. */
static NOINLINE struct origin *add(uint64_t hash, const struct stack_start *start,
                                   const void *const *frames, size_t depth)
{
    static THREAD_LOCAL volatile bool adding; /* then a signal handler must not use the journal */

    if (adding)
        return origins[0];
    adding = true;
    uncounted_begin(); /* and a child that one forks keeps the journal until this is done */
    struct origin *made = make(hash, start, frames, depth), *found = NULL;
    uncounted_end();
    adding = false;
    if (made == NULL)
        return origins[0];
    /* Pairs with the acquire in unwind, and with itself. */
    while (found == NULL && !atomic_compare_exchange_strong(bucket_of(hash), &made->next, made))
        found = find(made->next, hash);
    return found != NULL ? found : made;
}

static NOINLINE struct origin *unwind(const struct stack_start *start)
{
    const void *frames[DEPTH_LIMIT];
    size_t depth = stack_capture(start, frames, options.depth.number);
    uint64_t hash = depth;

    for (size_t i = 0; i < depth; i++)
        hash = mix(hash, (uintptr_t)frames[i]);

    struct origin *origin = find(atomic_load_explicit(bucket_of(hash), memory_order_acquire), hash);
    return LIKELY(origin != NULL) ? origin : add(hash, start, frames, depth);
}

origin_id origin_at(const struct stack_start *start)
{
    _Atomic(struct origin *) *guess =
        &known->guesses[mix(start->sp, start->address) >> (64 - GUESS_BITS)];
    struct origin *origin = atomic_load_explicit(guess, memory_order_acquire);

    if (origin != NULL && is_at_home(origin) &&
        outline_matches(start, origin->frames, origin->depth, origin->outline))
        return origin->id;
    origin = unwind(start);
    if (origin->outline != NULL) /* Pairs with the acquire above. */
        atomic_store_explicit(guess, origin, memory_order_release);
    return origin->id;
}

struct origin *origin_of(origin_id id)
{
    return origins[id];
}

origin_id origin_count(void)
{
    origin_id taken = atomic_load_explicit(&count, memory_order_relaxed);

    return taken < ORIGIN_LIMIT ? taken : ORIGIN_LIMIT;
}

bool origin_is_inherited(origin_id id)
{
    return origins[id]->generation != journal_generation;
}

static void add_to(struct journal_tally *tally, size_t size)
{
    if (__libc_single_threaded) {
        tally_block(tally, size);
    } else { /* Only a reader of the file looks at these. */
        __atomic_fetch_add(&tally->blocks, 1, __ATOMIC_RELAXED);
        __atomic_fetch_add(&tally->bytes, size, __ATOMIC_RELAXED);
    }
}

/* The record that counts an origin's blocks in this process's journal, or NULL. */
static struct journal_stack *counter_of(origin_id id)
{
    if (!journal_on_disk || origin_is_inherited(id))
        return NULL;
    return origins[id]->counter != NULL ? origins[id]->counter : origins[0]->counter;
}

void origin_count_allocated(origin_id id, size_t size)
{
    struct journal_stack *record = counter_of(id);

    if (record != NULL)
        add_to(&record->allocated, size);
}

void origin_count_freed(origin_id id, size_t size)
{
    struct journal_stack *record = counter_of(id);

    if (record != NULL)
        add_to(&record->freed, size);
}

journal_ref origin_ref(origin_id id)
{
    struct origin *origin = origins[id];

    if (!journal_on_disk)
        return 0;
    if (origin->ref == 0 || origin->ref_generation != journal_generation) {
        origin->ref = 0;
        if (journal_has_room(MIN_PAGE_BYTES))
            write_record(origin);
    }
    return origin->ref;
}
