#include "evidence/guard.h"

#include "platform/pages.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    GUARD_INSTALL = 102, /* for madvise, from Linux 6.13 */
    GUARD_REMOVE = 103,
    OPENED_AT_ONCE = 4 << 20,

    /* With mprotect a block in use takes up to two mappings, and a process may have 65,530. */
    MPROTECT_BLOCK_LIMIT = 16000,
};

enum state { STATE_NONE, STATE_IN_USE, STATE_FREED };

/* One for each page, of which only a block's first is used. */
struct record {
    const char *type;
    uint32_t size;
    trace_id made, freed;
    _Atomic trace_id borrower;
    _Atomic uint8_t state; /* publishes the rest */
    uint8_t layout;
};

_Atomic uintptr_t guard_start;

static struct {
    struct record *records;
    bool has_markers;             /* the kernel has MADV_GUARD_INSTALL */
    _Atomic size_t taken;         /* bytes from guard_start */
    _Atomic size_t opened;        /* with markers, the bytes that mprotect has made usable */
    _Atomic size_t blocks, slack; /* in use */
} pool;

/* By system call, as in platform/pages.c. */
static bool advise(uintptr_t start, size_t size, int advice)
{
    int saved = errno;
    bool done = syscall(SYS_madvise, start, size, advice) == 0;

    errno = saved;
    return done;
}

static bool protect(uintptr_t start, size_t size, int protection)
{
    int saved = errno;
    bool done = syscall(SYS_mprotect, start, size, protection) == 0;

    errno = saved;
    return done;
}

/* Markers cannot be put in locked memory, so mprotect is the second try on any kernel. */
bool guard_close_pages(void *start, size_t size)
{
    if (advise((uintptr_t)start, size, GUARD_INSTALL))
        return true;
    if (!protect((uintptr_t)start, size, PROT_NONE))
        return false;
    advise((uintptr_t)start, size, MADV_DONTNEED);
    return true;
}

void guard_open_pages(void *start, size_t size)
{
    advise((uintptr_t)start, size, GUARD_REMOVE);
    protect((uintptr_t)start, size, PROT_READ | PROT_WRITE);
}

/* An emulator may accept any advice and ignore it, so a system call tries to read the page. */
static bool markers_work(uintptr_t page)
{
    int saved = errno;
    bool work = protect(page, page_size(), PROT_READ | PROT_WRITE) &&
                advise(page, page_size(), GUARD_INSTALL) &&
                syscall(SYS_faccessat, -1, page, F_OK) != 0 && errno == EFAULT;

    errno = saved;
    return work;
}

/* A thread that finds another at work here goes without. */
static NOINLINE uintptr_t start_pool(void)
{
    static atomic_flag tried = ATOMIC_FLAG_INIT;

    if (atomic_flag_test_and_set(&tried))
        return 0;

    uintptr_t start = (uintptr_t)pages_reserve(GUARD_SPAN);
    pool.records = start ? pages_map(GUARD_SPAN / page_size() * sizeof *pool.records) : NULL;
    if (!pool.records) {
        if (start)
            pages_unmap((void *)start, GUARD_SPAN);
        journal_note("there are no guard pages, since 16 GiB of addresses could not be reserved");
        return 0;
    }
    pool.has_markers = markers_work(start);
    pool.taken = page_size();
    return guard_start = start;
}

static size_t usable_bytes(size_t size)
{
    return ROUND_UP(size > 0 ? size : 1, page_size());
}

static size_t offset_in_pages(size_t size, enum guard_layout layout)
{
    return layout == GUARD_END_TOO
               ? usable_bytes(size) - ROUND_UP(size > 0 ? size : 1, GUARD_ALIGNMENT)
               : 0;
}

static size_t span_of(size_t size, enum guard_layout layout)
{
    return usable_bytes(size) + (layout == GUARD_END_TOO ? page_size() : 0);
}

unsigned guard_load(void)
{
    size_t by_memory = pool.slack / (GUARD_SLACK_LIMIT / 100);
    size_t by_mappings = pool.has_markers ? 0 : pool.blocks / (MPROTECT_BLOCK_LIMIT / 100);

    return (unsigned)(by_memory > by_mappings ? by_memory : by_mappings);
}

static bool open_block(uintptr_t base, size_t at, size_t usable, size_t span)
{
    if (!pool.has_markers)
        return protect(base + at, usable, PROT_READ | PROT_WRITE);

    /* Markers outlast mprotect, so it does no harm if two threads open the same pages. */
    size_t opened = pool.opened, wanted = ROUND_UP(at + span, OPENED_AT_ONCE);
    if (wanted > opened) {
        if (!protect(base + opened, wanted - opened, PROT_READ | PROT_WRITE))
            return false;
        atomic_compare_exchange_strong(&pool.opened, &opened, wanted);
    }
    return span == usable || advise(base + at + usable, span - usable, GUARD_INSTALL);
}

void *guard_allocate(size_t size, enum guard_layout layout, trace_id made)
{
    uintptr_t base = guard_start ? guard_start : start_pool();

    if (base == 0 || size > GUARD_SIZE_LIMIT || guard_load() >= 100)
        return NULL;

    size_t usable = usable_bytes(size), span = span_of(size, layout);
    size_t at = atomic_fetch_add(&pool.taken, span);
    if (at + span > GUARD_SPAN || !open_block(base, at, usable, span))
        return NULL;

    struct record *record = &pool.records[at / page_size()];
    record->size = (uint32_t)size;
    record->made = made;
    record->layout = (uint8_t)layout;
    record->state = STATE_IN_USE;
    pool.blocks++;
    pool.slack += usable - size;
    return (void *)(base + at + offset_in_pages(size, layout));
}

bool guard_free(void *block, trace_id freed, const char *type)
{
    size_t at = page_start((uintptr_t)block) - guard_start;
    struct record *record = &pool.records[at / page_size()];

    if (record->state != STATE_IN_USE ||
        (uintptr_t)block != guard_start + at + offset_in_pages(record->size, record->layout))
        return false;
    record->freed = freed;
    record->type = type;
    if (atomic_exchange(&record->state, STATE_FREED) != STATE_IN_USE)
        return false;
    guard_close_pages((void *)(guard_start + at), usable_bytes(record->size));
    pool.blocks--;
    pool.slack -= usable_bytes(record->size) - record->size;
    return true;
}

bool guard_find(const void *address, struct guarded_block *block)
{
    size_t page_bytes = page_size(), at = (uintptr_t)address - guard_start, page = at / page_bytes;

    if (!guard_holds(address) || at >= pool.taken)
        return false;
    while (page > 0 && pool.records[page].state == STATE_NONE)
        page--;

    const struct record *record = &pool.records[page];
    uint8_t state = record->state;
    if (state == STATE_NONE || at - page * page_bytes >= span_of(record->size, record->layout))
        return false;
    *block = (struct guarded_block){
        .start = (unsigned char *)(guard_start + page * page_bytes +
                                   offset_in_pages(record->size, record->layout)),
        .size = record->size,
        .made = record->made,
        .freed = state == STATE_FREED ? record->freed : NO_TRACE,
        .borrower = record->borrower,
        .type = state == STATE_FREED ? record->type : NULL,
        .is_freed = state == STATE_FREED,
        .guards_end = record->layout == GUARD_END_TOO};
    return true;
}

void guard_set_borrower(const void *address, trace_id borrower)
{
    struct guarded_block block;

    if (guard_find(address, &block))
        pool.records[((uintptr_t)block.start - guard_start) / page_size()].borrower = borrower;
}
