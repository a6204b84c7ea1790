#include "heap/internal.h"

#include "allocator/ranges.h"
#include "heap/table.h"
#include "platform/elf/module.h"
#include "platform/pages.h"
#include "platform/text.h"

#include <string.h>

enum { RANGE_LIMIT = 1 << 17 };       /* twice the mappings that Linux allows by default */
enum { OWN_FRAMES_LIMIT = 16 << 10 }; /* frames that are further apart are on different stacks */

struct ranges {
    struct range *items;
    size_t count;
};

static struct ranges candidates, excluded;
static const struct world *stopped;
static struct range first_stack;
static void (*visit_root)(uintptr_t from, uintptr_t to);

bool roots_start(void)
{
    thread_stacks_start();
    candidates.items = pages_map(2 * RANGE_LIMIT * sizeof *candidates.items);
    excluded.items = candidates.items == NULL ? NULL : candidates.items + RANGE_LIMIT;
    return candidates.items != NULL;
}

static void exclude(struct range range)
{
    if (excluded.count < RANGE_LIMIT && range.start < range.end)
        excluded.items[excluded.count++] = range;
}

static void exclude_own(uintptr_t start, uintptr_t end, void *data)
{
    (void)data;
    exclude((struct range){start, end});
}

static bool may_hold_pointers(const struct mapping *mapping)
{
    const char *name = mapping->name;
    bool is_memory = name[0] == '\0' || starts_with(name, "[anon") ||
                     starts_with(name, "/dev/zero") || starts_with(name, "/dev/shm/") ||
                     starts_with(name, "/memfd:") || starts_with(name, "/SYSV");

    if (!mapping->readable || (mapping->shared && strstr(name, JOURNAL_SUFFIX) != NULL))
        return false;
    /* Memory may have been written and then protected. To read a device may have effects. */
    return is_memory || (mapping->writable && !starts_with(name, "/dev/"));
}

static void take_mapping(const struct mapping *mapping)
{
    struct range range = {mapping->start, mapping->end};

    if (strcmp(mapping->name, "[stack]") == 0)
        first_stack = range;
    allocator_ranges_in_mapping(mapping, exclude);
    if (may_hold_pointers(mapping) && candidates.count++ < RANGE_LIMIT)
        candidates.items[candidates.count - 1] = range;
}

/* Empty if the thread is on another stack, such as a coroutine's. */
static struct range stack_in_use(const struct stopped_thread *thread)
{
    struct range stack = thread_stack(thread->thread_pointer);

    if (range_holds(stack, thread->sp))
        return stack;
    return range_holds(first_stack, thread->sp) ? first_stack : (struct range){0};
}

static void exclude_dead_stack(const struct stopped_thread *thread)
{
    struct range stack = stack_in_use(thread);

    /* Where another stack is an array in a frame, there are live frames below it. */
    if (stack.end != 0 && !stack_has_nested_stack((struct range){thread->sp, stack.end}))
        exclude((struct range){stack.start, thread->dead_below});
}

/* The first thread's stack outlasts it. Above its frames lie the arguments and the environment. */
static void exclude_ended_first_stack(void)
{
    extern void *__libc_stack_end;

    for (size_t i = 0; i < stopped->count; i++) {
        const struct stopped_thread *thread = &stopped->threads[i];

        if (thread->tid == stopped->process || range_holds(first_stack, thread->sp))
            return;
    }
    if (range_holds(first_stack, (uintptr_t)__libc_stack_end))
        exclude((struct range){first_stack.start, (uintptr_t)__libc_stack_end});
}

static void sift(struct range *items, size_t parent, size_t count)
{
    struct range sinking = items[parent];

    for (size_t child; (child = 2 * parent + 1) < count; parent = child) {
        child += child + 1 < count && items[child + 1].start > items[child].start;
        if (items[child].start <= sinking.start)
            break;
        items[parent] = items[child];
    }
    items[parent] = sinking;
}

/* A heapsort, since qsort allocates. */
static void sort(struct range *items, size_t count)
{
    for (size_t i = count / 2; i-- > 0;)
        sift(items, i, count);
    while (count > 1) {
        struct range highest = items[0];

        items[0] = items[--count];
        items[count] = highest;
        sift(items, 0, count);
    }
}

bool roots_find(const struct world *world, uintptr_t own_frames)
{
    stopped = world;
    candidates.count = excluded.count = 0;
    touched_pages_start();
    if (!mappings_each(take_mapping) || candidates.count > RANGE_LIMIT)
        return false;
    allocator_ranges_recorded(exclude);
    pages_each(exclude_own, NULL);
    exclude((struct range){module_self()->start, ROUND_UP(module_self()->end, page_size())});
    if (world->threads[0].sp - own_frames < OWN_FRAMES_LIMIT)
        exclude((struct range){own_frames, world->threads[0].sp});
    for (size_t i = 0; i < world->count; i++) {
        exclude_dead_stack(&world->threads[i]);
        exclude(allocator_range_of_thread(world->threads[i].thread_pointer));
    }
    ended_threads_each(exclude);
    exclude_ended_first_stack();
    sort(excluded.items, excluded.count);
    return true;
}

static uintptr_t end_of(block_id id)
{
    return (uintptr_t)block_start(block_of(id)) + block_of(id)->size;
}

/* glibc gives a large block a mapping of its own, which looks like any of the program's. */
static void visit_between_blocks(uintptr_t from, uintptr_t to)
{
    block_id id = table_holding(from);

    if (id != 0)
        from = ROUND_UP(end_of(id) + 1, sizeof from);
    while (from < to) {
        id = table_first_in(from, to);
        visit_root(from, id == 0 ? to : (uintptr_t)block_start(block_of(id)));
        from = id == 0 ? to : ROUND_UP(end_of(id) + 1, sizeof from);
    }
}

/* A module's zeroed data may share a mapping with whatever follows it. */
static void visit_piece(enum root_group group, uintptr_t from, uintptr_t to)
{
    struct module module;
    uintptr_t border = from;

    if (module_at((const void *)from, &module))
        border = ROUND_UP(module.end, sizeof from) < to ? ROUND_UP(module.end, sizeof from) : to;
    if (group == ROOTS_GLOBAL && from < border)
        touched_pages_each(from, border, visit_root);
    else if (group == ROOTS_OTHER && border < to)
        touched_pages_each(border, to, visit_between_blocks);
}

static void visit_registers(const struct stopped_thread *thread)
{
    for (const uintptr_t *at = thread->registers; at < (&thread->registers)[1]; at++)
        if (*at != 0)
            visit_root((uintptr_t)at, (uintptr_t)(at + 1));
}

void roots_each(enum root_group group, void (*visit)(uintptr_t from, uintptr_t to))
{
    const struct range *gap = excluded.items, *gaps_end = gap + excluded.count;
    uintptr_t from = 0;

    visit_root = visit;
    for (size_t i = 0; i < candidates.count; i++) {
        struct range range = candidates.items[i];

        if (from < range.start)
            from = range.start;
        for (; gap < gaps_end && gap->start < range.end; gap++) {
            if (from < gap->start)
                visit_piece(group, from, gap->start);
            if (from < gap->end)
                from = gap->end;
        }
        if (from < range.end)
            visit_piece(group, from, range.end);
    }
    for (size_t i = 0; group == ROOTS_OTHER && i < stopped->count; i++)
        visit_registers(&stopped->threads[i]);
}

static struct journal_root describe_in(const struct stopped_thread *thread, uintptr_t address)
{
    uintptr_t word = (address - (uintptr_t)thread->registers) / sizeof address;

    if (word < COUNT_OF(thread->registers))
        return (struct journal_root){ROOT_REGISTER, thread->tid, word};
    if (thread->sp != 0 && range_holds(thread_storage(thread->thread_pointer), address))
        return (struct journal_root){ROOT_TLS, thread->tid, 0};
    if (range_holds(stack_in_use(thread), address))
        return (struct journal_root){ROOT_STACK, thread->tid, 0};
    return (struct journal_root){ROOT_UNKNOWN, 0, 0};
}

struct journal_root root_describe(uintptr_t address)
{
    struct module module;

    if (address == 0)
        return (struct journal_root){ROOT_UNKNOWN, 0, 0};
    if (module_at((const void *)address, &module))
        return (struct journal_root){ROOT_GLOBAL, 0, address};
    for (size_t i = 0; i < stopped->count; i++) {
        struct journal_root root = describe_in(&stopped->threads[i], address);

        if (root.kind != ROOT_UNKNOWN)
            return root;
    }
    return (struct journal_root){ROOT_MAPPING, 0, address};
}
