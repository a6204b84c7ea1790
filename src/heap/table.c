#include "heap/table.h"

#include "platform/pages.h"

/* The index follows the address space, so that neighbouring blocks have neighbouring entries. A
 * zone is divided into tracts, each of one shard, and those into cells, each with a list of the
 * blocks that start in it. Pages of a zone that no block starts near are never touched. */
enum {
    CELL_BITS = 8,
    REGIONS = 1 << (ZONE_BITS - REGION_BITS),
    CELLS = 1 << (ZONE_BITS - CELL_BITS),
    WORD_BITS = 64,
    SHARDS = 1 << SHARD_BITS,
    SLABS = 1 << (31 - SLAB_BITS),
    BATCHES_PER_SLAB = (1 << SLAB_BITS) / RECORDS_PER_BATCH,
};

static_assert(CELLS / REGIONS == WORD_BITS * WORD_BITS, "one word sums up a tract");

struct zone {
    block_id cells[CELLS];
    uint64_t occupied[CELLS / WORD_BITS]; /* a bit for each cell with a list */
    uint64_t summary[REGIONS];            /* a bit for each of those words that is not 0 */
    _Atomic block_id spanning[REGIONS];   /* the last block that reached in from below */
};

struct slab {
    struct block records[1 << SLAB_BITS];
    unsigned char shards[BATCHES_PER_SLAB]; /* a batch belongs to one shard for good */
};

struct block *table_slabs[SLABS];
_Atomic(struct zone *) *table_zones;
struct shard table_shards[SHARDS];
struct shard_lock *table_locks;
THREAD_LOCAL bool table_entered;

static _Atomic size_t batches = 1;

static struct lock *growth; /* taken after a shard */

bool table_start(void)
{
    table_zones = pages_map(sizeof *table_zones << (ADDRESS_BITS - ZONE_BITS));
    table_locks = pages_map_wipe_on_fork((SHARDS + 1) * sizeof *table_locks);
    growth = table_locks == NULL ? NULL : &table_locks[SHARDS].lock;
    return table_zones != NULL && table_locks != NULL;
}

/* Another thread may have been changing a list of unused records. With one thread, a signal handler
 * may have forked there, and the child goes on with the change. */
void table_forked(void)
{
    for (size_t i = 0; i < SHARDS && !__libc_single_threaded; i++)
        table_shards[i].unused = 0;
    table_take_freed();
}

static unsigned char *shard_of(size_t batch)
{
    return &((struct slab *)table_slabs[batch / BATCHES_PER_SLAB])
                ->shards[batch % BATCHES_PER_SLAB];
}

struct shard *table_lock_batch(size_t batch)
{
    return table_lock_shard(*shard_of(batch));
}

bool table_can_be_locked(void)
{
    for (size_t i = 0; i < SHARDS; i++) {
        if (table_is_entered() || !lock_try_for_a_second(&table_locks[i].lock))
            return false;
        lock_release(&table_locks[i].lock);
    }
    return true;
}

void table_lock_all(void)
{
    for (size_t i = 0; i < SHARDS; i++)
        table_lock_shard(i);
}

void table_unlock_all(void)
{
    for (size_t i = 1; i < SHARDS; i++)
        lock_release(&table_locks[i].lock);
    table_unlock(&table_shards[0]);
}

size_t table_batches(void)
{
    /* Pairs with the release in add_batch. */
    return atomic_load_explicit(&batches, memory_order_acquire);
}

static NOINLINE bool add_batch(struct shard *shard)
{
    lock_take(growth);
    size_t batch = table_batches(), slab = batch / BATCHES_PER_SLAB;

    if (slab < SLABS && table_slabs[slab] == NULL)
        table_slabs[slab] = pages_map(sizeof(struct slab));
    if (slab < SLABS && table_slabs[slab] != NULL) {
        shard->unused = (block_id)(batch * RECORDS_PER_BATCH);
        for (block_id id = shard->unused; (id + 1) % RECORDS_PER_BATCH != 0; id++)
            block_of(id)->next = id + 1;
        *shard_of(batch) = (unsigned char)(shard - table_shards);
        atomic_store_explicit(&batches, batch + 1, memory_order_release);
    }
    lock_release(growth);
    return shard->unused != 0;
}

static struct zone *zone_at(uintptr_t address)
{
    if (address >> ADDRESS_BITS != 0)
        return NULL;
    /* Pairs with the release in add_zone. */
    return atomic_load_explicit(&table_zones[address >> ZONE_BITS], memory_order_acquire);
}

static NOINLINE struct zone *add_zone(uintptr_t address)
{
    lock_take(growth);
    if (zone_at(address) == NULL && address >> ADDRESS_BITS == 0)
        atomic_store_explicit(&table_zones[address >> ZONE_BITS], pages_map(sizeof(struct zone)),
                              memory_order_release);
    lock_release(growth);
    return zone_at(address);
}

static struct zone *zone_for(uintptr_t address)
{
    struct zone *zone = zone_at(address);

    return LIKELY(zone != NULL) ? zone : add_zone(address);
}

static size_t cell_of(uintptr_t address)
{
    return (address >> CELL_BITS) % CELLS;
}

static uint64_t bit(size_t number)
{
    return UINT64_C(1) << number % WORD_BITS;
}

/* The entries belong to other shards and are never cleared: only table_holding reads them, under
 * every lock, and it checks what it finds. */
static NOINLINE bool note_spanning(block_id id, uintptr_t start, size_t size)
{
    for (uintptr_t region = (start >> REGION_BITS) + 1; region << REGION_BITS < start + size;
         region++) {
        struct zone *zone = zone_for(region << REGION_BITS);

        if (zone == NULL)
            return false;
        atomic_store_explicit(&zone->spanning[region % REGIONS], id, memory_order_relaxed);
    }
    return true;
}

bool table_add(struct shard *shard, const void *start, size_t size, uint32_t trace, uint64_t since)
{
    uintptr_t address = (uintptr_t)start;
    struct zone *zone = zone_for(address);

    if (UNLIKELY(zone == NULL || address % BLOCK_ALIGNMENT != 0 || size >> BLOCK_SIZE_BITS != 0 ||
                 (shard->unused == 0 && !add_batch(shard))))
        return false;
    if (UNLIKELY((address ^ (address + size)) >> REGION_BITS != 0) &&
        !note_spanning(shard->unused, address, size))
        return false;

    block_id id = shard->unused;
    struct block *record = block_of(id);
    size_t cell = cell_of(address), word = cell / WORD_BITS;

    shard->unused = record->next;
    *record = (struct block){.granule = address / BLOCK_ALIGNMENT % (UINT64_C(1) << GRANULE_BITS),
                             .alloc_trace = trace % (1 << TRACE_BITS),
                             .size = size % (UINT64_C(1) << BLOCK_SIZE_BITS),
                             .since = since,
                             .next = zone->cells[cell]};
    if (zone->occupied[word] == 0)
        zone->summary[word / WORD_BITS] |= bit(word);
    zone->occupied[word] |= bit(cell);
    atomic_signal_fence(memory_order_seq_cst);
    record->state = BLOCK_NEW;
    zone->cells[cell] = id;
    return true;
}

block_id table_find(const void *start)
{
    struct zone *zone = zone_at((uintptr_t)start);
    block_id id = zone == NULL ? 0 : zone->cells[cell_of((uintptr_t)start)];

    while (id != 0 && block_start(block_of(id)) != start)
        id = block_of(id)->next;
    return id;
}

void table_remove(struct shard *shard, block_id id)
{
    struct block *record = block_of(id);
    uintptr_t start = (uintptr_t)block_start(record);
    struct zone *zone = zone_at(start);
    size_t cell = cell_of(start), word = cell / WORD_BITS;
    block_id *place = &zone->cells[cell];

    while (*place != id)
        place = &block_of(*place)->next;
    *place = record->next;
    atomic_signal_fence(memory_order_seq_cst);
    if (zone->cells[cell] == 0 && (zone->occupied[word] &= ~bit(cell)) == 0)
        zone->summary[word / WORD_BITS] &= ~bit(word);
    record->state = BLOCK_NONE;
    record->next = shard->unused;
    shard->unused = id;
}

static const block_id *list_at(const void *start)
{
    return &zone_at((uintptr_t)start)->cells[cell_of((uintptr_t)start)];
}

void table_prefetch_cell(const void *start)
{
    __builtin_prefetch(list_at(start));
}

void table_prefetch_neighbour(const void *start)
{
    /* Any id that the cell has held will do. */
    __builtin_prefetch(block_of(__atomic_load_n(list_at(start), __ATOMIC_RELAXED)));
}

static size_t highest_bit(uint64_t word)
{
    return (size_t)(WORD_BITS - 1 - __builtin_clzll(word));
}

/* Moves to the nearest lower cell of the same tract that may have a list. */
static bool previous_occupied_cell(const struct zone *zone, size_t *cell)
{
    size_t word = *cell / WORD_BITS;
    uint64_t lower = zone->occupied[word] & (bit(*cell) - 1);

    while (lower == 0) {
        uint64_t words = zone->summary[word / WORD_BITS] & (bit(word) - 1);

        if (words == 0)
            return false;
        word = word - word % WORD_BITS + highest_bit(words);
        lower = zone->occupied[word];
    }
    *cell = word * WORD_BITS + highest_bit(lower);
    return true;
}

block_id table_holding(uintptr_t address)
{
    const struct zone *zone = zone_at(address);
    size_t cell = cell_of(address);

    if (zone == NULL)
        return 0;
    do {
        bool preceded = false;

        for (block_id id = zone->cells[cell]; id != 0; id = block_of(id)->next) {
            if (block_holds(block_of(id), address))
                return id;
            preceded |= (uintptr_t)block_start(block_of(id)) < address;
        }
        if (preceded)
            return 0;
    } while (previous_occupied_cell(zone, &cell));

    block_id id = atomic_load_explicit(&zone->spanning[(address >> REGION_BITS) % REGIONS],
                                       memory_order_relaxed);
    if (id == 0 || block_of(id)->state == BLOCK_NONE)
        return 0;
    return block_holds(block_of(id), address) ? id : 0;
}

block_id table_first_in(uintptr_t from, uintptr_t to)
{
    const struct zone *zone = zone_at(from);
    size_t last = cell_of(to - 1);
    block_id first = 0;

    for (size_t cell = cell_of(from); zone != NULL && first == 0 && cell <= last; cell++) {
        for (block_id id = zone->cells[cell]; id != 0; id = block_of(id)->next) {
            uintptr_t start = (uintptr_t)block_start(block_of(id));

            if (start >= from && start < to) {
                first = id;
                to = start;
            }
        }
    }
    return first;
}

struct journal_tally table_take_freed(void)
{
    struct journal_tally sum = {0};

    for (struct shard *shard = table_shards; shard < table_shards + SHARDS; shard++) {
        tally_add(&sum, shard->freed);
        shard->freed = (struct journal_tally){0};
    }
    return sum;
}
