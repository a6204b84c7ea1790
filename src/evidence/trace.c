#include "evidence/trace.h"

#include "core/extensions.h"
#include "core/options.h"
#include "core/thread.h"
#include "core/visit.h"
#include "evidence/verifier.h"
#include "journal/modules.h"
#include "journal/writer.h"
#include "platform/arch/arch.h"
#include "platform/map.h"
#include "platform/pages.h"
#include "platform/stack/layout.h"

#include <errno.h>
#include <string.h>
#include <sys/single_threaded.h>

enum {
    BUCKET_BITS = 16,
    BY_CALLER_BITS = 12,
    SCRIPT_LIMIT = 1024,
    VERIFIER_DEPTH = 32, /* a collector's own frames may be a dozen */
    TRACE_LIMIT = 1 << TRACE_BITS,
    JOURNAL_RESERVE = 8 << 20, /* for sites and findings, which matter more than a profile */
};

static struct trace **traces;
static _Atomic trace_id count;
static _Atomic unsigned module_loads;
static bool counts_blocks;
static const struct trace_context no_context;

/* Empty again in a forked child. */
static struct {
    _Atomic(struct trace *) buckets[1 << BUCKET_BITS];
    _Atomic(struct trace *)
        by_caller[1 << BY_CALLER_BITS]; /* by the caller and its stack pointer */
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

static void write_context(struct journal_stack_context *record, const struct trace *trace)
{
    const struct trace_context *context = &trace->context;

    record->call = location_of(context->call);
    record->script = context->script ? journal_text(context->script, strlen(context->script)) : 0;
    record->line = context->line;
    record->site = trace->generation == journal_generation ? context->site : 0;
    record->flags = context->flags;
}

static struct journal_stack *write_record(struct trace *trace)
{
    size_t context_size = counts_blocks ? 0 : sizeof(struct journal_stack_context);
    struct journal_stack *record =
        journal_add(sizeof *record + trace->depth * sizeof record->frames[0] + context_size);

    if (record == NULL)
        return NULL;
    record->depth = trace->depth;
    for (size_t i = 0; i < trace->depth; i++)
        record->frames[i] = location_of(trace->frames[i]);
    if (context_size > 0)
        write_context((struct journal_stack_context *)&record->frames[trace->depth], trace);
    journal_commit(&record->record, JOURNAL_STACK);
    trace->ref = journal_ref_of(record);
    trace->ref_generation = journal_generation;
    return record;
}

void traces_forked(void)
{
    if (count == 0)
        return;
    traces[0]->generation = journal_generation;
    if (counts_blocks)
        traces[0]->counter = write_record(traces[0]);
}

void traces_count_blocks(void)
{
    counts_blocks = true;
    traces_forked();
}

bool traces_start(void)
{
    if (count != 0)
        return true;
    traces = pages_map(TRACE_LIMIT * sizeof *traces);
    known = pages_map_wipe_on_fork(sizeof *known);
    if (traces == NULL || known == NULL || (traces[0] = pages_carve(sizeof **traces)) == NULL)
        return false;
    count = 1;
    traces_forked();
    return true;
}

void traces_module_loaded(void)
{
    /* The loader's lock orders this before any call into the module. */
    atomic_fetch_add_explicit(&module_loads, 1, memory_order_relaxed);
}

static uint64_t hash_modules(const void *const *frames, size_t depth)
{
    struct module module = {0};
    uint64_t hash = 0;

    for (size_t i = 0; i < depth; i++)
        if (!module_holds(&module, frames[i]) && module_at(frames[i], &module))
            for (const char *letter = module.path; *letter != '\0'; letter++)
                hash = mix(hash, (unsigned char)*letter);
    return hash;
}

static NOINLINE bool revalidate(struct trace *trace, unsigned now)
{
    if (hash_modules(trace->frames, trace->depth) != trace->modules_hash)
        return false;
    atomic_store_explicit(&trace->validated_at, now, memory_order_relaxed);
    return true;
}

static ALWAYS_INLINE bool has_same_modules(struct trace *trace)
{
    unsigned now = atomic_load_explicit(&module_loads, memory_order_relaxed);

    return LIKELY(atomic_load_explicit(&trace->validated_at, memory_order_relaxed) == now) ||
           revalidate(trace, now);
}

static _Atomic(struct trace *) *bucket_of(uint64_t hash)
{
    return &known->buckets[hash >> (64 - BUCKET_BITS)];
}

/* Equal hashes are taken for equal stacks: of a million, two collide in one run of 30 million. */
static ALWAYS_INLINE struct trace *find(struct trace *trace, uint64_t hash)
{
    while (trace != NULL && (trace->hash != hash || !has_same_modules(trace)))
        trace = trace->next;
    return trace;
}

/* The end of a long path says more than its start. */
static const char *copy_script(const char *script)
{
    size_t length = strlen(script), kept = length < SCRIPT_LIMIT ? length : SCRIPT_LIMIT;

    return pages_copy_string(script + length - kept, kept);
}

static void start_counting(struct trace *trace, const struct stack_start *start)
{
    uint32_t *offsets = (uint32_t *)&trace->frames[trace->depth];

    if (layout_measure(start, trace->frames, trace->depth, options.depth.number, offsets))
        trace->layout = offsets;
    if (journal_on_disk && journal_has_room(JOURNAL_RESERVE))
        trace->counter = write_record(trace);
    else if (journal_on_disk)
        journal_note("the journal has no room for more stacks, so a profile shows some as \"?\"");
}

/* `start` is given only by the checked heap. */
static struct trace *make(uint64_t hash, const struct stack_start *start, const void *const *frames,
                          size_t depth, const struct trace_context *context)
{
    if (trace_count() == TRACE_LIMIT)
        return NULL;

    trace_id id = atomic_fetch_add_explicit(&count, 1, memory_order_relaxed);
    size_t size = sizeof(struct trace) + depth * (sizeof *frames + sizeof(uint32_t));
    struct trace *trace = id < TRACE_LIMIT ? pages_carve(size) : NULL;
    if (trace == NULL)
        return NULL;
    if (id == TRACE_LIMIT - 1)
        journal_note("there is no room for more stacks, so later ones are unknown");
    trace->hash = hash;
    trace->validated_at = atomic_load_explicit(&module_loads, memory_order_relaxed);
    trace->modules_hash = hash_modules(frames, depth);
    trace->generation = journal_generation;
    trace->id = id;
    trace->depth = (uint32_t)depth;
    memcpy(trace->frames, frames, depth * sizeof *frames);
    trace->context = *context;
    if (context->script != NULL)
        trace->context.script = copy_script(context->script);
    if (start != NULL)
        start_counting(trace, start);
    return traces[id] = trace;
}

/* Of two threads that meet a new stack at once, one leaves its trace unused. */
static NOINLINE struct trace *add(uint64_t hash, const struct stack_start *start,
                                  const void *const *frames, size_t depth,
                                  const struct trace_context *context)
{
    static THREAD_LOCAL volatile bool adding; /* then a signal handler must not use the journal */

    if (adding)
        return traces[0];
    adding = true;
    uncounted_begin(); /* and a child that one forks keeps the journal until this is done */
    struct trace *made = make(hash, start, frames, depth, context), *found = NULL;
    uncounted_end();
    adding = false;
    if (made == NULL)
        return traces[0];
    /* Pairs with the acquire in intern, and with itself. */
    while (found == NULL && !atomic_compare_exchange_strong(bucket_of(hash), &made->next, made))
        found = find(made->next, hash);
    return found != NULL ? found : made;
}

static ALWAYS_INLINE struct trace *intern(uint64_t hash, const struct stack_start *start,
                                          const void *const *frames, size_t depth,
                                          const struct trace_context *context)
{
    hash = mix(hash, depth);
    for (size_t i = 0; i < depth; i++)
        hash = mix(hash, (uintptr_t)frames[i]);

    struct trace *trace = find(atomic_load_explicit(bucket_of(hash), memory_order_acquire), hash);
    return LIKELY(trace != NULL) ? trace : add(hash, start, frames, depth, context);
}

static NOINLINE struct trace *unwind(const struct stack_start *start)
{
    const void *frames[DEPTH_LIMIT];
    size_t depth = stack_capture(start, frames, options.depth.number);

    return intern(0, start, frames, depth, &no_context);
}

trace_id trace_of_frames(const void *const *frames, size_t depth, const struct place *place)
{
    struct trace_context context = {.call = place->call_has_returned ? NULL : place->call,
                                    .script = place->script,
                                    .line = place->line > 0 ? (uint32_t)place->line : 0};

    if (count == 0)
        return NO_TRACE;
    if (this_thread.is_collecting || (place->script == NULL && depth > 1))
        context.site = atomic_load_explicit(&latest_collection_site, memory_order_relaxed);
    if (this_thread.is_collecting)
        context.flags = JOURNAL_IN_COLLECTION;

    int saved = errno;
    uint64_t hash = hash_string(context.line, context.script != NULL ? context.script : "");
    hash = mix(mix(hash, (uintptr_t)context.call), (uint64_t)context.site << 32 | context.flags);

    trace_id id = intern(hash, NULL, frames, depth, &context)->id;
    errno = saved;
    return id;
}

trace_id trace_with(const struct place *place)
{
    const void *frames[DEPTH_LIMIT];
    struct stack_start start = STACK_START();
    size_t depth = stack_capture(&start, frames, VERIFIER_DEPTH);

    return trace_of_frames(frames, depth, place);
}

trace_id trace_here(void)
{
    struct place place = {0};

    if (!this_thread.is_collecting)
        verifier_locate(&place);
    return trace_with(&place);
}

void trace_record_collection(void)
{
    const void *frames[VERIFIER_DEPTH];
    struct stack_start start = STACK_START();
    size_t depth = stack_capture(&start, frames, VERIFIER_DEPTH);
    struct trace_context context = {.flags = JOURNAL_BEGINS_COLLECTION};
    int saved = errno;

    if (count != 0)
        trace_ref(intern(context.flags, NULL, frames, depth, &context)->id);
    errno = saved;
}

trace_id trace_of_place(const struct place *place)
{
    return trace_of_frames(&place->native, place->native != NULL, place);
}

trace_id trace_of_function(const void *function)
{
    return function != NULL ? trace_of_place(&(struct place){.native = (const char *)function + 1})
                            : NO_TRACE;
}

trace_id trace_at(const struct stack_start *start)
{
    _Atomic(struct trace *) *cached =
        &known->by_caller[mix(start->sp, start->address) >> (64 - BY_CALLER_BITS)];
    struct trace *trace = atomic_load_explicit(cached, memory_order_acquire);

    if (trace != NULL && has_same_modules(trace) &&
        layout_matches(start, trace->frames, trace->depth, trace->layout))
        return trace->id;
    trace = unwind(start);
    if (trace->layout != NULL) /* Pairs with the acquire above. */
        atomic_store_explicit(cached, trace, memory_order_release);
    return trace->id;
}

struct trace *trace_of(trace_id id)
{
    return traces[id];
}

const void *extension_frame_of(trace_id id)
{
    const struct trace *trace = id != NO_TRACE ? trace_of(id) : NULL;

    for (size_t i = 0; trace && i < trace->depth; i++)
        if (extension_holds(trace->frames[i]))
            return trace->frames[i];
    return NULL;
}

trace_id trace_count(void)
{
    trace_id taken = atomic_load_explicit(&count, memory_order_relaxed);

    return taken < TRACE_LIMIT ? taken : TRACE_LIMIT;
}

bool trace_is_inherited(trace_id id)
{
    return traces[id]->generation != journal_generation;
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

/* The record that counts an trace's blocks in this process's journal, or NULL. */
static struct journal_stack *counter_of(trace_id id)
{
    if (!journal_on_disk || trace_is_inherited(id))
        return NULL;
    return traces[id]->counter != NULL ? traces[id]->counter : traces[0]->counter;
}

void trace_count_allocated(trace_id id, size_t size)
{
    struct journal_stack *record = counter_of(id);

    if (record != NULL)
        add_to(&record->allocated, size);
}

void trace_count_freed(trace_id id, size_t size)
{
    struct journal_stack *record = counter_of(id);

    if (record != NULL)
        add_to(&record->freed, size);
}

journal_ref trace_ref(trace_id id)
{
    if (!journal_on_disk || (id == NO_TRACE && !counts_blocks))
        return 0;

    struct trace *trace = traces[id];
    if (trace->ref == 0 || trace->ref_generation != journal_generation) {
        trace->ref = 0;
        /* The frames of a module that has been unloaded would get another module's names. */
        if (journal_has_room(MIN_PAGE_BYTES) && has_same_modules(trace))
            write_record(trace);
    }
    return trace->ref;
}
