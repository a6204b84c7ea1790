#include "evidence/guard.h"

#include "allocator/backing.h"
#include "platform/pages.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    GUARD_INSTALL = 102, /* for madvise, from Linux 6.13 */
    LEAST_GROWTH = 4 << 20,

    /* With mprotect a block in use takes up to two mappings, and a process may have 65,530. */
    MPROTECT_BLOCK_LIMIT = 16000,
    ADDRESSES_PER_TABLE_BYTE = 64, /* at most, in the tables of whoever takes the block */
};

#define SPAN_LIMIT ((size_t)16 << 30)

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

struct guard_range guard_range;

static struct {
    atomic_flag is_growing; /* guards the next two, and the growth of guard_range */
    size_t record_bytes;
    struct record *records;
    atomic_bool has_failed;
    atomic_bool has_markers;      /* the kernel has MADV_GUARD_INSTALL */
    _Atomic size_t taken;         /* bytes of guard_range */
    _Atomic size_t blocks, slack; /* in use */
} pool = {.is_growing = ATOMIC_FLAG_INIT};

/* By system call, as in platform/pages.c. Returns whether it succeeded. */
static bool call_on_pages(long call, uintptr_t start, size_t size, int argument)
{
    int saved = errno;
    bool done = syscall(call, start, size, argument) == 0;

    errno = saved;
    return done;
}

static bool advise(uintptr_t start, size_t size, int advice)
{
    return call_on_pages(SYS_madvise, start, size, advice);
}

static bool protect(uintptr_t start, size_t size, int protection)
{
    return call_on_pages(SYS_mprotect, start, size, protection);
}

/* Markers cannot be put in locked memory, so mprotect is the second try on any kernel. */
bool guard_close_pages(void *start, size_t size)
{
    if (advise((uintptr_t)start, size, GUARD_INSTALL))
        return true;
    if (!protect((uintptr_t)start, size, PROT_NONE))
        return false;
    if (!advise((uintptr_t)start, size, MADV_DONTNEED) &&
        call_on_pages(SYS_munlock, (uintptr_t)start, size, 0))
        advise((uintptr_t)start, size, MADV_DONTNEED);
    return true;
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

/* Addresses count against a limit that the program may set later, so they are taken as they are
 * needed, from the bottom of a hole. The kernel fills a hole from its top. */
static bool find_hole(void)
{
    size_t records_limit = SPAN_LIMIT / page_size() * sizeof *pool.records;
    char *hole = pages_reserve(records_limit + SPAN_LIMIT);

    if (!hole)
        return false;
    /* glibc sets its allocator up at the first request, which must come before a second thread. */
    backing.free(backing.malloc(1));
    pool.has_markers = markers_work((uintptr_t)hole);
    pages_unmap(hole, records_limit + SPAN_LIMIT);
    pool.records = (struct record *)hole;
    guard_range.start = (uintptr_t)hole + records_limit;
    return true;
}

static bool extend(uintptr_t end, size_t size, bool is_open)
{
    return size == 0 || (pages_reserve_at((void *)end, size) &&
                         (!is_open || protect(end, size, PROT_READ | PROT_WRITE)));
}

static bool grow(size_t needed)
{
    size_t had = guard_range.size, size = ROUND_UP(needed + had / 8, LEAST_GROWTH);
    size_t record_bytes = ROUND_UP(size / page_size() * sizeof *pool.records, page_size());

    if (needed <= had)
        return true;
    if (size > SPAN_LIMIT || (had == 0 && !find_hole()) ||
        !extend((uintptr_t)pool.records + pool.record_bytes, record_bytes - pool.record_bytes,
                true) ||
        !extend(guard_range.start + had, size - had, pool.has_markers))
        return false;
    pool.record_bytes = record_bytes;
    guard_range.size = size;
    return true;
}

static void give_up(const char *note)
{
    if (!atomic_exchange(&pool.has_failed, true))
        journal_note(note);
}

/* A thread that finds another at work here goes without. */
static NOINLINE bool make_room(size_t needed)
{
    if (atomic_flag_test_and_set(&pool.is_growing))
        return false;

    bool has_room = !pool.has_failed && grow(needed);
    if (!has_room)
        give_up("there were not enough free addresses for guard pages");
    atomic_flag_clear(&pool.is_growing);
    return has_room;
}

static size_t usable_bytes(size_t size)
{
    return ROUND_UP(size > 0 ? size : 1, page_size());
}

/* What a block takes beyond its size: the rest of its pages, and the tables for its addresses. */
static size_t slack_of(size_t size)
{
    size_t span = usable_bytes(size) + page_size();

    return usable_bytes(size) - size + span / page_size() * sizeof(struct record) +
           span / ADDRESSES_PER_TABLE_BYTE;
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

static bool open_block(uintptr_t start, size_t usable, size_t span)
{
    if (!pool.has_markers)
        return protect(start, usable, PROT_READ | PROT_WRITE);
    return span == usable || advise(start + usable, span - usable, GUARD_INSTALL);
}

void *guard_allocate(size_t size, enum guard_layout layout, trace_id made)
{
    if (size > GUARD_SIZE_LIMIT || pool.has_failed || guard_load() >= 100)
        return NULL;

    size_t usable = usable_bytes(size), span = span_of(size, layout);
    size_t at = atomic_fetch_add(&pool.taken, span);
    if (at + span > guard_range.size && !make_room(at + span))
        return NULL;
    if (!open_block(guard_range.start + at, usable, span)) {
        give_up("the system refused more guard pages, as it does in locked memory");
        return NULL;
    }

    struct record *record = &pool.records[at / page_size()];
    record->size = (uint32_t)size;
    record->made = made;
    record->layout = (uint8_t)layout;
    record->state = STATE_IN_USE;
    pool.blocks++;
    pool.slack += slack_of(size);
    return (void *)(guard_range.start + at + offset_in_pages(size, layout));
}

bool guard_free(void *block, trace_id freed, const char *type)
{
    size_t at = page_start((uintptr_t)block) - guard_range.start;
    struct record *record = &pool.records[at / page_size()];

    if (record->state != STATE_IN_USE ||
        (uintptr_t)block != guard_range.start + at + offset_in_pages(record->size, record->layout))
        return false;
    record->freed = freed;
    if (type)
        record->type = type;
    if (atomic_exchange(&record->state, STATE_FREED) != STATE_IN_USE)
        return false;
    guard_close_pages((void *)(guard_range.start + at), usable_bytes(record->size));
    pool.blocks--;
    pool.slack -= slack_of(record->size);
    return true;
}

bool guard_find(const void *address, struct guarded_block *block)
{
    if (!guard_holds(address))
        return false;

    size_t page_bytes = page_size(), at = (uintptr_t)address - guard_range.start;
    size_t page = at / page_bytes;
    while (page > 0 && pool.records[page].state == STATE_NONE)
        page--;

    const struct record *record = &pool.records[page];
    uint8_t state = record->state;
    if (state == STATE_NONE || at - page * page_bytes >= span_of(record->size, record->layout))
        return false;
    *block = (struct guarded_block){
        .start = (unsigned char *)(guard_range.start + page * page_bytes +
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

void guard_set_type(const void *address, const char *type)
{
    struct guarded_block block;

    if (guard_find(address, &block))
        pool.records[((uintptr_t)block.start - guard_range.start) / page_size()].type = type;
}

void guard_set_borrower(const void *address, trace_id borrower)
{
    struct guarded_block block;

    if (guard_find(address, &block))
        pool.records[((uintptr_t)block.start - guard_range.start) / page_size()].borrower =
            borrower;
}
