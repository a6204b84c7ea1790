#include "cli/heap/fault.h"

#include "cli/base/memory.h"
#include "cli/heap/quantities.h"

#include <stdlib.h>
#include <string.h>

bool next_fault_record(const struct process *process, size_t *cursor,
                       struct journal_full_fault *full)
{
    const struct journal_fault *record;

    while ((record = process_next_record(process, cursor, JOURNAL_FAULT, sizeof *record)) != NULL) {
        *full = (struct journal_full_fault){.fault = *record, .flags = JOURNAL_FAULT_OF_HEAP};
        if (record->record.size >= sizeof *full)
            memcpy(full, record, sizeof *full);
        else if (record->class != FAULT_DOUBLE_FREE)
            full->flags |= JOURNAL_FAULT_WRITE | JOURNAL_FAULT_NOTICED;
        if (record->moment < FAULT_MOMENTS &&
            (!(full->flags & JOURNAL_FAULT_OF_HEAP) || record->class <= FAULT_DOUBLE_FREE))
            return true;
    }
    return false;
}

bool fault_read(const struct process *process, struct fault *fault)
{
    struct journal_full_fault full;
    const struct journal_fault *record = &full.fault;
    size_t cursor = 0;

    do {
        if (!next_fault_record(process, &cursor, &full))
            return false;
    } while (!(full.flags & JOURNAL_FAULT_OF_HEAP));
    *fault = (struct fault){
        .kind = fault_class_name(record->class),
        .access = heap_fault_access(record->class, full.flags),
        .found = fault_moment_name(record->moment),
        .size = record->size,
        .offset = record->offset,
        .from = record->window.from,
        .until = record->window.until,
        .allocated = stack_at(process, record->made),
        .freed = stack_at(process, record->lost),
        .noticed = stack_at(process, record->used),
    };
    return true;
}

static bool is_kind(const struct fault *fault, enum fault_class class)
{
    return strcmp(fault->kind, fault_class_name(class)) == 0;
}

void fault_print(FILE *out, int indent, const struct fault *fault)
{
    fprintf(
        out,
        "%*s%s: %s at offset %" PRIu64 " of a block of " COUNTED("byte") ", " WINDOW_FORMAT "\n",
        indent, "", fault->kind, fault->access, fault->offset, COUNT(fault->size), WINDOW(*fault));
    fprintf(out, "%*sallocated by:\n", indent + STEP, "");
    stack_print(out, indent + 2 * STEP, &fault->allocated);
    if (!is_kind(fault, FAULT_OVERFLOW)) {
        fprintf(out, "%*sfreed by:\n", indent + STEP, "");
        stack_print(out, indent + 2 * STEP, &fault->freed);
    }
    if (is_kind(fault, FAULT_DOUBLE_FREE))
        fprintf(out, "%*sfreed again by:\n", indent + STEP, "");
    else
        fprintf(out, "%*sfound %s%s\n", indent + STEP, "", fault->found,
                fault->noticed.depth > 0 ? ", in:" : "");
    if (fault->noticed.depth > 0)
        stack_print(out, indent + 2 * STEP, &fault->noticed);
}

json_t *fault_json(const struct fault *fault)
{
    return json_pack("{s:s, s:o, s:o, s:o, s:s, s:o, s:o, s:o}", "kind", fault->kind, "size",
                     json_count(fault->size), "offset", json_count(fault->offset), "window",
                     window_json((struct journal_window){WINDOW(*fault)}), "found", fault->found,
                     "allocated", stack_json(&fault->allocated), "freed", stack_json(&fault->freed),
                     "noticed", stack_json(&fault->noticed));
}
