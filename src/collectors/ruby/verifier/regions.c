/* Walks the memory in which extensions may keep references: their static variables, their wrapped
 * structs and their other blocks. */
#include "collectors/ruby/extensions.h"
#include "collectors/ruby/verifier/internal.h"
#include "evidence/guard.h"
#include "platform/map.h"

enum { MODULE_LIMIT = 256 };

/* How many pointers may lie between a struct or a variable and a block that is searched. */
enum { POINTER_DEPTH = 5 };

/* They are added under the loader's lock, while the GVL is held too. */
static struct {
    uintptr_t start, end;
} statics[MODULE_LIMIT];
static _Atomic size_t statics_count;

static struct {
    void (*visit)(const struct region *region);
    size_t budget, shown;
    struct map seen; /* from a block to the number of the last search that came to it */
    uintptr_t number;
} search;

static void show(const struct region *region, unsigned depth);

static bool is_first_visit(const void *block)
{
    return map_get(&search.seen, (uintptr_t)block) != search.number &&
           map_put(&search.seen, (uintptr_t)block, search.number);
}

/* A pointer may lead into the middle of a block, as where a library keeps a header there. */
static void follow(uintptr_t word, struct holder *holder, unsigned depth)
{
    struct guarded_block block;

    if (guard_find((void *)word, &block) && !block.is_freed && is_first_visit(block.start))
        show(&(struct region){BLOCK, (uintptr_t *)(void *)block.start, block.size, holder,
                              block.made},
             depth);
}

static void follow_pointers(const struct region *region, unsigned depth)
{
    for (size_t i = 0; depth < POINTER_DEPTH && i < region->size / sizeof(VALUE); i++)
        if (guard_holds((void *)region->words[i]) && search.shown < search.budget)
            follow(region->words[i], region->holder, depth + 1);
}

/* Ruby keeps what a struct on the stack holds, but only its dmark keeps what lies behind it. */
static void follow_from_struct(struct holder *holder)
{
    struct region region = struct_of(holder);

    if (region.size == 0)
        region.size = stack_bytes_from(region.words);
    follow_pointers(&region, 0);
}

static bool show_words(const struct region *region)
{
    size_t count = region->size / sizeof(VALUE);

    if (count == 0 || count > search.budget - search.shown)
        return false;
    search.shown += count;
    search.visit(region);
    return true;
}

static void show(const struct region *region, unsigned depth)
{
    if (show_words(region))
        follow_pointers(region, depth);
}

void each_static_region(void (*visit)(const struct region *region))
{
    for (size_t i = statics_count; i-- > 0;)
        if (extension_holds((void *)statics[i].start) &&
            (verifying_fully() || ruby_extension_is_under_test((void *)statics[i].start)))
            visit(&(struct region){STATICS, (uintptr_t *)statics[i].start,
                                   statics[i].end - statics[i].start, NULL, NO_TRACE});
}

static void show_statics(const struct region *region)
{
    show(region, 0);
}

/* All structs come before the blocks behind them, so that each belongs to its own holder. */
size_t each_region(void (*visit)(const struct region *region), size_t budget)
{
    enum { WORDS_PER_HOLDER = 32 }; /* what it costs to come to one */
    struct holder *latest = latest_holder(), *end = latest;

    search.visit = visit;
    search.budget = budget / 2;
    search.shown = 0;
    search.number++;
    for (; end && search.shown + WORDS_PER_HOLDER < search.budget; end = end->older) {
        struct region region = struct_of(end);

        search.shown += WORDS_PER_HOLDER;
        if (guard_holds(region.words))
            is_first_visit(region.words);
        show_words(&region);
    }
    search.budget = budget;
    for (struct holder *holder = latest; verifying_fully() && holder != end; holder = holder->older)
        follow_from_struct(holder);
    for (size_t i = 0; i < RECENT_BLOCKS; i++) {
        const void *caller;
        struct region region = recent_block(i, &caller);
        bool is_struct = false;
        size_t count = 0;

        for (struct holder *holder = latest; holder != end && count++ < 4 * RECENT_BLOCKS;
             holder = holder->older)
            is_struct |= holder->data == region.words;
        if (is_struct || region.size == 0 ||
            (guard_holds(region.words) && !is_first_visit(region.words)))
            continue;
        if (region.made == NO_TRACE)
            region.made = trace_of_place(&(struct place){.native = caller});
        show(&region, 0);
    }
    each_static_region(show_statics);
    return search.shown;
}

uintptr_t *region_words_now(const struct region *region)
{
    if (region->holder && !region->holder->object)
        return NULL;
    if (region->holder && region->kind == STRUCT) {
        struct wrapping wrapping = wrapping_of(region->holder->object);

        if (wrapping.is_embedded)
            return wrapping.data;
        return wrapping.data == region->words && struct_of(region->holder).size == region->size
                   ? region->words
                   : NULL;
    }
    return region->kind != BLOCK || block_at(region->words).size == region->size ? region->words
                                                                                 : NULL;
}

void describe_holder(struct fault *fault, const struct region *region, size_t index,
                     const char *type)
{
    if (region->kind == STATICS)
        fault->holder.variable = &region->words[index];
    if (region->kind == STATICS || region->kind == STACK)
        return;
    fault->holder.type = type;
    fault->holder.made = region->made;
    fault->holder.size = region->size;
    fault->holder.offset = index * sizeof(VALUE);
    fault->holder.has_offset = true;
    if (region->kind == STRUCT) {
        struct wrapping wrapping = wrapping_of(region->holder->object);

        fault->holder.made = region->made != NO_TRACE ? region->made : region->holder->made;
        fault->holder.code = wrapping.dmark ? wrapping.dmark : wrapping.dfree;
        if (wrapping.is_embedded)
            fault->holder.size = 0;
    }
}

void regions_adopt(const struct module *module)
{
    size_t count;
    const ElfW(Phdr) *segments = module_segments(module, &count);
    uintptr_t start = 0, end = 0;

    /* The variables lie in the last writable segment, past what is read-only once relocated. */
    for (const ElfW(Phdr) *segment = segments; segment < segments + count; segment++) {
        uintptr_t from = module->bias + segment->p_vaddr, to = from + segment->p_memsz;

        if (segment->p_type == PT_LOAD && segment->p_flags & PF_W) {
            start = from > start ? from : start;
            end = to;
        } else if (segment->p_type == PT_GNU_RELRO && to > start) {
            start = to;
        }
    }
    start = ROUND_UP(start, sizeof(VALUE));
    for (size_t i = 0; i < statics_count; i++)
        if (statics[i].start == start)
            end = 0;
    if (start < end && statics_count < MODULE_LIMIT) {
        statics[statics_count] = (__typeof__(*statics)){start, end};
        statics_count++;
    }
}
