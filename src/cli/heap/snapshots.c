#include "cli/heap/snapshots.h"

#include "cli/base/table.h"
#include "cli/heap/quantities.h"

#include <stdlib.h>

enum { FIRST_SHOWN = 3, LAST_SHOWN = 9 };

#define CELLS "\t%" PRIu64 " (%" PRIu64 ")"
#define CELL(tally) (tally).blocks, (tally).bytes

const struct journal_heap *heap_of(const struct process *process)
{
    size_t cursor = 0;

    return process_next_record(process, &cursor, JOURNAL_HEAP, sizeof(struct journal_heap));
}

static int by_number(const void *left, const void *right)
{
    return order_of((*(const struct journal_snapshot *const *)left)->number,
                    (*(const struct journal_snapshot *const *)right)->number);
}

static const struct journal_snapshot **snapshots_of(const struct process *process, size_t *count)
{
    const struct journal_snapshot **all = NULL, *one;

    *count = 0;
    for (size_t cursor = 0;
         (one = process_next_record(process, &cursor, JOURNAL_SNAPSHOT, sizeof *one)) != NULL;)
        if (one->number != 0)
            APPEND(all, *count, one);
    if (all != NULL)
        qsort(all, *count, sizeof *all, by_number);
    return all;
}

void snapshots_print(FILE *out, int indent, const struct process *process)
{
    size_t count;
    const struct journal_snapshot **all = snapshots_of(process, &count);
    struct table table = {.sides = "rrrrrrr"};

    if (count == 0)
        return;
    fprintf(out, "%*ssnapshots, in blocks (bytes):\n", indent, "");
    table_add(&table, "marking\tclock\ttook\talive\tnewly unreachable\tfreed\ttoo young");
    for (size_t i = 0; i < count; i++) {
        const struct journal_snapshot *one = all[i];

        if (i == FIRST_SHOWN && count > FIRST_SHOWN + LAST_SHOWN + 1) {
            table_add(&table, "...");
            i = count - LAST_SHOWN - 1;
            continue;
        }
        table_add(&table, "%s%" PRIu64 "\t%" PRIu64 "\t%.1f ms" CELLS CELLS CELLS CELLS,
                  one->flags & JOURNAL_SNAPSHOT_AT_EXIT ? "at exit, " : "", one->number, one->clock,
                  (double)one->duration_ns / 1e6, CELL(one->alive), CELL(one->lost),
                  CELL(one->freed), CELL(one->young));
    }
    table_finish(&table, out, indent + STEP);
    free(all);
}

json_t *snapshots_json(const struct process *process)
{
    size_t count;
    const struct journal_snapshot **all = snapshots_of(process, &count);
    json_t *array = checked(json_array());

    for (size_t i = 0; i < count; i++) {
        const struct journal_snapshot *one = all[i];
        uint64_t age_ns = elapsed_ns(process->header.started_ns, one->started_ns);

        json_array_append_new(
            array, json_pack("{s:o, s:o, s:b, s:o, s:o, s:o, s:o, s:o, s:o, s:o}", "number",
                             json_count(one->number), "clock", json_count(one->clock), "at_exit",
                             (one->flags & JOURNAL_SNAPSHOT_AT_EXIT) != 0, "age_ns",
                             json_count(age_ns), "duration_ns", json_count(one->duration_ns),
                             "alive", tally_json(one->alive), "unreachable", tally_json(one->lost),
                             "freed", tally_json(one->freed), "young", tally_json(one->young),
                             "unreachable_before", tally_json(one->lost_before)));
    }
    free(all);
    return array;
}
