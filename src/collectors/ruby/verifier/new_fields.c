/* A compaction costs as much as fifty minors, so a large suite can afford few. It can show a bug
 * only while native memory holds an object. This finds the calls after which some field holds one
 * for the first time, so that a hunt can compact there before it does anywhere else. */
#include "collectors/ruby/verifier/internal.h"
#include "core/test.h"
#include "core/thread.h"
#include "platform/map.h"

enum { RANK_BITS = 2 };

/* From a field to the latest test that stored to it, above the number of tests that have. */
static struct map fields;

/* From the address of a word to the object that it held at the latest look. */
static struct map values;

static unsigned best_rank;

/* A block may be an array of any length, so all the words of the blocks from one place are one
 * field. */
static uint64_t field_at(const struct region *region, size_t index)
{
    if (region->kind == STATICS)
        return (uintptr_t)&region->words[index];
    if (region->kind == BLOCK)
        return region->made;

    struct wrapping wrapping = wrapping_of(region->holder->object);

    return hash_number(wrapping.type ? (uintptr_t)wrapping.type : (uintptr_t)wrapping.dmark, index);
}

static void rank_stores(const struct region *region)
{
    uintptr_t test = test_current().id << RANK_BITS;

    for (size_t i = 0; i < region->size / sizeof(VALUE); i++) {
        VALUE object = region->words[i];

        if (object == 0 || object_at(object) != object)
            continue;

        uint64_t field = field_at(region, i);
        uintptr_t record = map_get(&fields, field), word = (uintptr_t)&region->words[i];
        unsigned rank = (record & ((1 << RANK_BITS) - 1)) + 1;

        if (rank > JOURNAL_LAST_RANK || map_get(&values, word) == object)
            continue;
        map_put(&values, word, object);
        if (record != 0 && (record ^ test) >> RANK_BITS == 0)
            continue;
        map_put(&fields, field, test | rank);
        best_rank = best_rank == 0 || rank < best_rank ? rank : best_rank;
    }
}

unsigned ruby_verifier_rank_new_fields(void)
{
    uncounted_begin();
    best_rank = 0;
    slots_refresh();
    each_region(rank_stores, WORDS_PER_LOOK);
    uncounted_end();
    return best_rank;
}
