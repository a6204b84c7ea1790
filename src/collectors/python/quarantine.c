#include "collectors/python/poisoned.h"
#include "collectors/python/verifier/verifier.h"
#include "evidence/poison.h"
#include "platform/pages.h"

#include <stdlib.h>
#include <string.h>

enum {
    WAITING = 4096,
    PREFETCH_TURNS = 4,
    TRAP_BYTES = 512, /* more than a static type takes */
    LOWEST_ADDRESS = 1 << 16,
};

#define DEAD_WORD (UINTPTR_MAX / 0xff * POISON_DEAD)

static struct dead_block waiting[WAITING];
static unsigned turn;
static char *traps; /* one for each element of `waiting`, or NULL */

void python_quarantine_prepare_traps(void)
{
    traps = pages_reserve((size_t)WAITING * TRAP_BYTES);
}

bool python_quarantine_traps(const void *address)
{
    return traps && (uintptr_t)address - (uintptr_t)traps < (size_t)WAITING * TRAP_BYTES;
}

static struct py_object dead_header(const struct dead_block *dead)
{
    return (struct py_object){1, (void *)(traps + (dead - waiting) * TRAP_BYTES)};
}

const struct dead_block *python_quarantine_find_trapped(const void *address)
{
    const struct dead_block *dead = &waiting[((const char *)address - traps) / TRAP_BYTES];

    return dead->object && dead->size ? dead : NULL;
}

const struct dead_block *python_quarantine_find(const void *address)
{
    for (unsigned back = 1; back <= WAITING; back++) {
        const struct dead_block *dead = &waiting[(turn - back) % WAITING];

        if (dead->block == address || (uintptr_t)address - (uintptr_t)dead->block < dead->size)
            return dead;
    }
    return NULL;
}

/* What stands before an object is zero by now, or has only flags: no word there is a pointer. */
struct py_object *python_dying_object(void *block, size_t size)
{
    struct py_object *object = block;

    for (size_t end = sizeof *object; end <= size && end <= PY_PREFIX_BYTES + sizeof *object;
         end += sizeof *object, object++)
        if (py_references(object) == 0 && (uintptr_t)object->type >= LOWEST_ADDRESS)
            return object;
    return NULL;
}

static NOINLINE void report_write(const struct dead_block *dead, const void *word,
                                  enum fault_moment moment)
{
    struct fault fault = {.class = FAULT_USE_AFTER_FREE,
                          .flags = JOURNAL_FAULT_WRITE | JOURNAL_FAULT_NOTICED,
                          .moment = moment,
                          .size = dead->size,
                          .offset = (size_t)((const char *)word - (char *)dead->block)};

    python_explain_death(&fault, dead->object, dead);
    fault_report(&fault);
}

/* The first word that is not as it was left, or NULL. */
static NOINLINE const void *find_write(const struct dead_block *dead)
{
    const struct py_object *pair = dead->block, *end = pair + dead->size / sizeof *pair;

    for (; pair < end; pair++) {
        struct py_object left = {(ssize_t)DEAD_WORD, (void *)DEAD_WORD};

        if (pair == dead->object)
            left = dead_header(dead);
        if (pair->references != left.references)
            return &pair->references;
        if (pair->type != left.type)
            return &pair->type;
    }
    return NULL;
}

/* Every freed block comes here, so a sum of its words is compared first. */
static ALWAYS_INLINE void check(const struct dead_block *dead, enum fault_moment moment)
{
    typedef uintptr_t pair __attribute__((vector_size(sizeof(struct py_object))));
    const pair *words = dead->block;
    pair sum = {0};

    for (size_t i = 0; i < dead->size / sizeof(pair); i++)
        sum += words[i] ^ DEAD_WORD;
    if (dead->object)
        sum -= (pair){1, (uintptr_t)dead_header(dead).type} ^ DEAD_WORD;

    const void *word = UNLIKELY(sum[0] | sum[1]) ? find_write(dead) : NULL;
    if (word)
        report_write(dead, word, moment);
}

void python_quarantine_check(enum fault_moment moment)
{
    for (size_t i = 0; traps && i < WAITING; i++)
        check(&waiting[i], moment);
}

/* The slab would hand such a block out twice, so the process ends as it would under malloc. */
static NOINLINE void refuse_second_free(void *block)
{
    const struct dead_block *dead = python_quarantine_find(block);

    if (!dead)
        return;

    struct fault fault = {.class = FAULT_DOUBLE_FREE, .used = trace_here(), .size = dead->size};
    fault_report(&fault);
    abort();
}

void python_quarantine_add(void *block, size_t size, bool may_be_object)
{
    if (size > 0 && UNLIKELY(((uintptr_t *)block)[size / sizeof(uintptr_t) - 1] == DEAD_WORD))
        refuse_second_free(block);

    struct dead_block *dead = &waiting[turn % WAITING];

    __builtin_prefetch(waiting[(turn + PREFETCH_TURNS) % WAITING].block);
    if (dead->size > 0) {
        if (traps)
            check(dead, FOUND_AT_RELEASE);
        slab_free(dead->block, dead->size);
    }
    /* A signal handler may check the quarantine before this block is filled. */
    *dead = (struct dead_block){.block = block};
    if (traps && may_be_object &&
        (dead->object = python_dying_object(block, size ? size : SIZE_MAX))) {
        dead->type = dead->object->type;
        dead->released_by = python_releaser_of(dead->object);
        dead->call = python_latest_call();
    }
    memset(block, POISON_DEAD, size);
    if (dead->object && size > 0)
        *dead->object = dead_header(dead);
    atomic_signal_fence(memory_order_seq_cst);
    dead->size = size;
    turn++;
}
