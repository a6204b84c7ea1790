#include "heap/internal.h"

#include "core/options.h"
#include "evidence/guard.h"
#include "evidence/poison.h"
#include "platform/pages.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#define EACH_BYTE UINT64_C(0x0101010101010101)

enum {
    FRESH_LIMIT = 4096, /* filling more would commit pages that the program may never touch */
    DECOMMIT_MINIMUM = 128 << 10,
    PAGES_AT_ONCE = 256,
};

/* Each byte is one of 0x91 to 0x98 and 0xb1 to 0xb8, which programs seldom write. They depend on
 * the address, so that a copy that overruns both of its blocks shows too. */
static uint64_t redzone_word(const unsigned char *start)
{
    uint64_t hash = (uintptr_t)start * 0x9e3779b97f4a7c15;

    return 0x91 * EACH_BYTE + (__builtin_bswap64(hash) >> 1 & 0x27 * EACH_BYTE);
}

/* Before a guard page, the redzone is only what alignment leaves over. */
static size_t short_redzone_bytes(size_t size)
{
    return size == 0 ? BLOCK_ALIGNMENT : -size % BLOCK_ALIGNMENT;
}

static NOINLINE size_t short_redzone_damage(const unsigned char *start, size_t size)
{
    uint64_t word = redzone_word(start);

    for (size_t at = 0; at < short_redzone_bytes(size); at++)
        if (start[size + at] != ((unsigned char *)&word)[at % sizeof word])
            return size + at;
    return INTACT;
}

void redzone_write(unsigned char *start, size_t size)
{
    uint64_t word = redzone_word(start);

    if (UNLIKELY(guard_holds(start))) {
        memcpy(start + size, (uint64_t[]){word, word}, short_redzone_bytes(size));
        return;
    }
    for (size_t at = 0; at < REDZONE_BYTES; at += sizeof word)
        memcpy(start + size + at, &word, sizeof word);
}

static ALWAYS_INLINE size_t redzone_damage(const unsigned char *start, size_t size)
{
    if (UNLIKELY(guard_holds(start)))
        return short_redzone_damage(start, size);
    for (size_t at = size; at < size + REDZONE_BYTES; at += sizeof(uint64_t)) {
        uint64_t word;

        memcpy(&word, start + at, sizeof word);
        if (UNLIKELY(word != redzone_word(start)))
            return at + (size_t)__builtin_ctzll(word ^ redzone_word(start)) / 8;
    }
    return INTACT;
}

bool redzone_is_overrun(const struct block *block)
{
    return !guard_holds(block_start(block)) &&
           block_start(block)[block->size + REDZONE_BYTES - 1] !=
               redzone_word(block_start(block)) >> 56;
}

static bool heap_poisons(void)
{
    return options.poison.number != POISON_OFF;
}

void pattern_fill_fresh(unsigned char *start, size_t size)
{
    size_t filled = size < FRESH_LIMIT ? size : FRESH_LIMIT;

    __asm__("" : "+r"(filled)); /* knowing the limit, gcc would use a slow string instruction */
    if (LIKELY(heap_poisons()))
        memset(start, POISON_FRESH, filled);
}

/* A block that would crowd the quarantine gives its whole pages back, and they then read as zero.
 * So does a large one that starts on a page, as its owner may have protected some of them. */
static bool is_decommitted(const struct block *block)
{
    return block->size >= DECOMMIT_MINIMUM && (block->size > options.quarantine.number / 2 ||
                                               (uintptr_t)block_start(block) % page_size() == 0);
}

/* The offsets between which a block is hollow. */
struct decommitted {
    size_t from, to;
};

static struct decommitted decommitted_part(const struct block *block)
{
    uintptr_t start = (uintptr_t)block_start(block);

    return (struct decommitted){-start % page_size(),
                                block->size - (start + block->size) % page_size()};
}

void pattern_fill_freed(const struct block *block)
{
    unsigned char *start = block_start(block);

    if (UNLIKELY(!heap_poisons()))
        return;
    if (LIKELY(!is_decommitted(block))) {
        memset(start, POISON_DEAD, block->size);
        return;
    }

    struct decommitted decommitted = decommitted_part(block);
    int saved = errno;

    memset(start, POISON_DEAD, decommitted.from);
    if (madvise(start + decommitted.from, decommitted.to - decommitted.from, MADV_DONTNEED) != 0)
        memset(start + decommitted.from, 0, decommitted.to - decommitted.from); /* locked pages */
    memset(start + decommitted.to, POISON_DEAD, block->size - decommitted.to);
    errno = saved;
}

size_t pattern_footprint(const struct block *block)
{
    size_t size = block->size;

    /* A hollow block still takes addresses, so only a few of them are held at a time. */
    if (UNLIKELY(size > options.quarantine.number / 4) && is_decommitted(block))
        size = options.quarantine.number / 4;
    return size + REDZONE_BYTES + sizeof *block;
}

static ALWAYS_INLINE size_t first_other(const unsigned char *start, size_t from, size_t to,
                                        int byte)
{
    if (from == to ||
        (start[from] == byte && memcmp(start + from, start + from + 1, to - from - 1) == 0))
        return INTACT;
    while (from < to - 1 && start[from] == byte)
        from++;
    return from;
}

/* Reads only the pages that have come back. */
static NOINLINE size_t decommitted_damage(const struct block *block)
{
    unsigned char *start = block_start(block), resident[PAGES_AT_ONCE];
    struct decommitted decommitted = decommitted_part(block);
    size_t damage = first_other(start, 0, decommitted.from, POISON_DEAD);
    int saved = errno;

    for (size_t at = decommitted.from, page = 0; damage == INTACT && at < decommitted.to;
         at += page_size()) {
        size_t rest = decommitted.to - at, most = PAGES_AT_ONCE * page_size();

        if (page == 0 && mincore(start + at, rest < most ? rest : most, resident) != 0)
            break;
        if (resident[page] & 1)
            damage = first_other(start, at, at + page_size(), 0);
        page = (page + 1) % PAGES_AT_ONCE;
    }
    errno = saved;
    return damage != INTACT ? damage : first_other(start, decommitted.to, block->size, POISON_DEAD);
}

static NOINLINE size_t freed_damage(const struct block *block)
{
    if (UNLIKELY(!heap_poisons()))
        return redzone_damage(block_start(block), block->size);

    size_t damage = UNLIKELY(is_decommitted(block))
                        ? decommitted_damage(block)
                        : first_other(block_start(block), 0, block->size, POISON_DEAD);

    return damage != INTACT ? damage : redzone_damage(block_start(block), block->size);
}

size_t pattern_damage(const struct block *block)
{
    return block->state == BLOCK_FREED ? freed_damage(block)
                                       : redzone_damage(block_start(block), block->size);
}
