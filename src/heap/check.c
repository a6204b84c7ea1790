#include "heap/heap.h"

#include "heap/internal.h"

enum { LOOK_AHEAD = 8 };

static struct {
    size_t batch;
    uint64_t began; /* the latest point before this lap's first batch */
    int64_t credit;
} cycle;

/* Returns the work that it took. */
static size_t check_batch(size_t batch, enum fault_moment found, const struct gcstress_event *point)
{
    struct shard *shard = table_lock_batch(batch);
    const struct block *blocks = block_of((block_id)(batch * RECORDS_PER_BATCH));
    size_t work = RECORDS_PER_BATCH * sizeof *blocks;

    for (size_t i = 0; i < RECORDS_PER_BATCH; i++) {
        const struct block *ahead = &blocks[(i + LOOK_AHEAD) % RECORDS_PER_BATCH];

        __builtin_prefetch(block_start(ahead) + ahead->size);
        if (blocks[i].state == BLOCK_NONE)
            continue;

        size_t damage = pattern_damage(&blocks[i]);
        if (UNLIKELY(damage != INTACT)) {
            struct block damaged = blocks[i];

            table_unlock(shard);
            fault_damaged(damaged, damage, found, point);
            return work;
        }
        work += blocks[i].state == BLOCK_FREED ? pattern_footprint(&blocks[i]) : CACHE_LINE;
    }
    table_unlock(shard);
    return work;
}

void check_all(enum fault_moment found, const struct gcstress_event *point)
{
    uint64_t began = timestamp(&timestamps.point);

    for (size_t batch = 1; batch < table_batches(); batch++)
        check_batch(batch, found, point);
    timestamp_advance(&timestamps.intact, began);
}

void check_slice(size_t work, const struct gcstress_event *point)
{
    cycle.credit += (int64_t)work;
    /* No batch is checked twice in one slice. */
    for (size_t left = table_batches() - 1; left > 0 && cycle.credit > 0; left--) {
        if (cycle.batch == 0)
            cycle.began = timestamp(&timestamps.point);
        cycle.credit -= (int64_t)check_batch(++cycle.batch, FOUND_AT_POINT, point);
        if (cycle.batch + 1 == table_batches()) {
            timestamp_advance(&timestamps.intact, cycle.began);
            cycle.batch = 0;
        }
    }
    if (cycle.credit > 0)
        cycle.credit = 0;
}

void check_forked(void)
{
    cycle.batch = 0;
    cycle.credit = 0;
}
