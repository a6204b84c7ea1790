#include "collectors/borrowing.h"

#include "collectors/collector.h"
#include "evidence/guard.h"

/* A function that uses a stale pointer has usually just taken it out of one of its arguments. */
enum { RECENT_POINTERS = 4 };

static THREAD_LOCAL struct {
    struct borrowed {
        const void *pointer;
        const char *type;
    } items[RECENT_POINTERS];
    unsigned count;
} recent;

void borrowing_note(const void *pointer, const char *type)
{
    struct guarded_block block;

    if (!guard_find(pointer, &block) || block.is_freed)
        return;
    guard_set_borrower(pointer, trace_here());
    guard_set_type(pointer, type);
    recent.items[recent.count++ % RECENT_POINTERS] = (struct borrowed){pointer, type};
}

/* The first aligned word in a range that points into a block, or NULL. */
static const uintptr_t *find_pointer(uintptr_t start, uintptr_t end,
                                     const struct guarded_block *block)
{
    const uintptr_t *word = (const uintptr_t *)((start + sizeof *word - 1) & -sizeof *word);

    for (; (uintptr_t)(word + 1) <= end; word++)
        if (*word - (uintptr_t)block->start < block->size)
            return word;
    return NULL;
}

/* Returns the start of the holder's block, or NULL. */
static const unsigned char *find_in_recent(struct fault *fault, const struct guarded_block *dead)
{
    for (unsigned back = 1; back <= RECENT_POINTERS; back++) {
        const struct borrowed *item = &recent.items[(recent.count - back) % RECENT_POINTERS];
        struct guarded_block block;

        if (!guard_find(item->pointer, &block) || block.is_freed || !extension_frame_of(block.made))
            continue;

        uintptr_t start = (uintptr_t)item->pointer, end = (uintptr_t)block.start + block.size;
        const uintptr_t *word = find_pointer(start, end, dead);

        if (word) {
            fault->holder.type = item->type;
            fault->holder.made = block.made;
            fault->holder.size = end - start;
            fault->holder.offset = (uintptr_t)word - start;
            fault->holder.has_offset = true;
            return block.start;
        }
    }
    return NULL;
}

static void find_in_variables(struct fault *fault, const struct guarded_block *dead)
{
    struct module module;
    size_t count;

    if (!module_at(extension_frame_of(dead->borrower), &module))
        return;

    const ElfW(Phdr) *segments = module_segments(&module, &count);

    for (size_t i = 0; i < count && !fault->holder.variable; i++) {
        uintptr_t start = module.bias + segments[i].p_vaddr;

        if (segments[i].p_type == PT_LOAD && (segments[i].p_flags & PF_W))
            fault->holder.variable = find_pointer(start, start + segments[i].p_memsz, dead);
    }
}

bool borrowing_explain(struct fault *fault, const void *address)
{
    struct guarded_block dead;

    if (fault->class != FAULT_USE_AFTER_FREE || !guard_find(address, &dead) ||
        dead.borrower == NO_TRACE)
        return false;

    const unsigned char *holder = find_in_recent(fault, &dead);
    /* Later blocks lie higher. A holder that is the younger was probably made with the pointer. */
    bool is_holder_younger = holder && holder > dead.start;

    if (!holder)
        find_in_variables(fault, &dead);
    fault->suspects[0] = is_holder_younger ? fault->holder.made : dead.borrower;
    fault->suspects[1] = is_holder_younger ? dead.borrower : fault->holder.made;
    return true;
}
