/* A block can be searched only if its size is known. Under STRESS_VERIFY=full, guard pages know
 * that of nearly every block. Otherwise it is known only of the latest blocks that extensions have
 * asked for, and a struct's size is taken from those when it is wrapped. */
#include "allocator/backing.h"
#include "collectors/ruby/extensions.h"
#include "collectors/ruby/threads.h"
#include "collectors/ruby/verifier/internal.h"
#include "core/thread.h"
#include "evidence/guard.h"
#include "platform/elf/hook.h"
#include "platform/map.h"
#include "platform/pages.h"

#include <stdlib.h>

enum { RECENT_BLOCKS = 16, SIZE_BITS = 16, MODULE_LIMIT = 256 };

/* How many pointers may lie between a struct or a variable and a block that is searched. */
enum { POINTER_DEPTH = 5 };

enum { CHILDREN_LIMIT = 1 << 16 };

/* Each holds a block's address above its size. Any thread may clear one, as it frees the block. */
static _Atomic uint64_t recent[RECENT_BLOCKS];
static const void *_Atomic recent_callers[RECENT_BLOCKS];
static _Atomic unsigned recent_turn;
static struct allocator inner;

/* Set as an extension calls Ruby, until Ruby makes the block or the object that it has asked for.
 */
static THREAD_LOCAL const void *block_caller;
static THREAD_LOCAL bool expects_holder;

/* They are added under the loader's lock, while the GVL is held too. */
static struct {
    uintptr_t start, end;
} statics[MODULE_LIMIT];
static _Atomic size_t statics_count;

static struct map holders;
static struct holder *latest, *unused_holders;

static struct {
    void (*visit)(const struct region *region);
    size_t budget, shown;
    struct map seen; /* from a block to the number of the last search that came to it */
    uintptr_t number;
} search;

static void *recent_block(uint64_t entry)
{
    return (void *)(uintptr_t)(entry >> SIZE_BITS);
}

static size_t recent_size(uint64_t entry)
{
    return entry & ((1 << SIZE_BITS) - 1);
}

static void *remember_block(void *block, size_t size, const void *caller)
{
    if (block && size >= sizeof(VALUE) && size >> SIZE_BITS == 0) {
        unsigned turn = recent_turn++ % RECENT_BLOCKS;

        recent_callers[turn] = caller;
        recent[turn] = (uint64_t)(uintptr_t)block << SIZE_BITS | size;
    }
    return block;
}

static void forget_block(const void *block)
{
    for (size_t i = 0; i < RECENT_BLOCKS; i++)
        if (recent_block(atomic_load_explicit(&recent[i], memory_order_relaxed)) == block)
            atomic_store_explicit(&recent[i], 0, memory_order_relaxed);
}

static void free_and_forget(void *block)
{
    forget_block(block);
    inner.free(block);
}

static void *realloc_and_forget(void *block, size_t size)
{
    forget_block(block);
    return inner.realloc(block, size);
}

/* The block that begins at an address. Its size is 0 if there is none that is known and in use. */
static struct region block_at(void *start)
{
    struct region region = {.kind = BLOCK, .words = start};
    struct guarded_block block;

    if (guard_find(start, &block)) {
        region.size = block.is_freed || block.start != start ? 0 : block.size;
        region.made = block.made;
    }
    for (size_t i = 0; i < RECENT_BLOCKS && !guard_holds(start); i++) {
        uint64_t entry = atomic_load_explicit(&recent[i], memory_order_relaxed);

        if (recent_block(entry) == start)
            region.size = recent_size(entry);
    }
    return region;
}

struct region struct_of(struct holder *holder)
{
    struct wrapping wrapping = wrapping_of(holder->object);
    struct region region = {.words = wrapping.data};

    if (wrapping.is_embedded) {
        region.size =
            ruby.rb_gc_obj_slot_size(holder->object) - ((uintptr_t)wrapping.data - holder->object);
    } else if (guard_holds(wrapping.data) || wrapping.data != holder->data || holder->size == 0) {
        region = block_at(wrapping.data);
    } else if (wrapping.frees_data) {
        /* The struct may have shrunk in place. One that the holder does not own may be gone. */
        size_t usable = forward.malloc_usable_size(wrapping.data);

        region.size = holder->size < usable ? holder->size : usable;
    }
    holder->data = wrapping.data;
    holder->size = region.size;
    region.kind = STRUCT;
    region.holder = holder;
    return region;
}

static void *malloc_for_extension(size_t size)
{
    return remember_block(malloc(size), size, CALLER());
}

static void *calloc_for_extension(size_t count, size_t size)
{
    return remember_block(calloc(count, size), count * size, CALLER());
}

static void enter_xmalloc(struct call *call)
{
    block_caller = call->caller;
}

void ruby_verifier_see_block(void *block, size_t size)
{
    const void *caller = block_caller;

    if (!caller)
        return;
    block_caller = NULL;
    /* The latest holder's struct may be about to leave the recent blocks. */
    if (recent_turn % (RECENT_BLOCKS / 2) == 0 && ruby_threads_hold_gvl() && latest)
        struct_of(latest);
    remember_block(block, size, caller);
}

void ruby_verifier_see_wrap(const void *caller, bool makes_struct)
{
    const struct ruby_method *method = ruby_running_method();

    if (method && !extension_holds(caller))
        caller = ruby_method_address(method);
    expects_holder = verifying_fully() || ruby_extension_is_under_test(caller);
    block_caller = makes_struct ? caller : NULL;
}

static void unlink_holder(struct holder *holder)
{
    *(holder->newer ? &holder->newer->older : &latest) = holder->older;
    if (holder->older)
        holder->older->newer = holder->newer;
}

static void link_holder(struct holder *holder)
{
    holder->newer = NULL;
    holder->older = latest;
    if (latest)
        latest->newer = holder;
    latest = holder;
}

static trace_id trace_new_holder(void)
{
    struct place place = {0};

    if (verifying_fully())
        return trace_here();
    verifier_locate(&place);
    return trace_of_place(&place);
}

void holders_see_new_object(VALUE object)
{
    if (!expects_holder || (((const struct object_header *)object)->flags & T_MASK) != T_DATA)
        return;
    expects_holder = false;

    struct holder *holder = unused_holders ? unused_holders : pages_carve(sizeof *holder);

    if (!holder || !map_put(&holders, object, (uintptr_t)holder))
        return;
    if (holder == unused_holders)
        unused_holders = holder->older;
    *holder = (struct holder){.object = object, .made = trace_new_holder(), .is_new = true};
    link_holder(holder);
}

struct holder *holder_of(VALUE object)
{
    return (struct holder *)map_get(&holders, object);
}

struct holder *latest_holder(void)
{
    return latest;
}

void holders_touch(VALUE object)
{
    struct holder *holder = holder_of(object);

    block_caller = NULL;
    if (holder) {
        unlink_holder(holder);
        link_holder(holder);
    }
}

void holders_see_dead_object(VALUE object)
{
    bool is_data = (((const struct object_header *)object)->flags & T_MASK) == T_DATA;
    struct holder *holder = is_data ? holder_of(object) : NULL;

    if (!holder)
        return;
    map_remove(&holders, object);
    unlink_holder(holder);
    holder->object = 0;
    holder->older = unused_holders;
    unused_holders = holder;
}

/* No object moves into a slot that another has left in the same compaction. */
void holders_follow_compaction(void)
{
    for (struct holder *holder = latest; holder; holder = holder->older) {
        VALUE object = ruby.rb_gc_location(holder->object);

        if (object != holder->object) {
            map_remove(&holders, holder->object);
            map_put(&holders, object, (uintptr_t)holder);
            holder->object = object;
        }
        holder->has_baseline = false;
    }
}

static void add_child(VALUE child, void *data)
{
    struct children *children = data;

    if (children->count < CHILDREN_LIMIT)
        ((VALUE *)children->objects)[children->count++] = child;
}

struct children children_of(const struct holder *holder)
{
    static VALUE *objects;
    struct children children = {
        objects ? objects : (objects = pages_map(CHILDREN_LIMIT * sizeof(VALUE))), 0};

    VALUE variables = wrapping_of(holder->object).variables;

    if (objects)
        ruby.rb_objspace_reachable_objects_from(holder->object, add_child, &children);
    if (objects && variables)
        ruby.rb_objspace_reachable_objects_from(variables, add_child, &children);
    return children;
}

size_t count_among(struct children children, VALUE object)
{
    size_t count = 0;

    for (size_t i = 0; i < children.count; i++)
        count += children.objects[i] == object;
    return count;
}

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

void memory_each_static_region(void (*visit)(const struct region *region))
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
size_t memory_each_region(void (*visit)(const struct region *region), size_t budget)
{
    enum { WORDS_PER_HOLDER = 32 }; /* what it costs to come to one */
    struct holder *end = latest;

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
        follow_pointers((struct region[]){struct_of(holder)}, 0);
    for (size_t i = 0; i < RECENT_BLOCKS; i++) {
        struct region region = block_at(recent_block(recent[i]));
        bool is_struct = false;
        size_t count = 0;

        for (struct holder *holder = latest; holder != end && count++ < 4 * RECENT_BLOCKS;
             holder = holder->older)
            is_struct |= holder->data == region.words;
        if (is_struct || region.size == 0 ||
            (guard_holds(region.words) && !is_first_visit(region.words)))
            continue;
        if (region.made == NO_TRACE)
            region.made = trace_of_place(&(struct place){.native = recent_callers[i]});
        show(&region, 0);
    }
    memory_each_static_region(show_statics);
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

static struct hook hooks[] = {
    {.name = "ruby_xmalloc", .on_entry = enter_xmalloc},
    {.name = "ruby_xmalloc2", .on_entry = enter_xmalloc},
    {.name = "ruby_xcalloc", .on_entry = enter_xmalloc},
    {.name = "ruby_xrealloc", .on_entry = enter_xmalloc},
    {.name = "ruby_xrealloc2", .on_entry = enter_xmalloc},
};

static struct hook libc_hooks[] = {
    {.name = "malloc", .replacement = (any_fn *)malloc_for_extension},
    {.name = "calloc", .replacement = (any_fn *)calloc_for_extension},
};

void memory_attach(const struct module *home)
{
    inner = forward;
    forward_install(&(struct allocator){.free = free_and_forget, .realloc = realloc_and_forget});
    hooks_resolve(hooks, COUNT_OF(hooks), home);
    hooks_resolve(libc_hooks, COUNT_OF(libc_hooks), NULL);
}

void memory_adopt(const struct module *module)
{
    size_t count;
    const ElfW(Phdr) *segments = module_segments(module, &count);
    uintptr_t start = 0, end = 0;

    hooks_apply(hooks, COUNT_OF(hooks), module);
    hooks_apply(libc_hooks, COUNT_OF(libc_hooks), module);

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
