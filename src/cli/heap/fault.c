#include "cli/heap/fault.h"

#include "cli/base/memory.h"
#include "cli/heap/words.h"

#include <stdlib.h>
#include <string.h>

bool fault_read(const struct process *process, struct fault *fault)
{
    size_t cursor = 0;
    const struct journal_fault *record =
        process_next_record(process, &cursor, JOURNAL_FAULT, sizeof *record);

    if (record == NULL || record->kind >= FAULT_KINDS || record->moment >= FAULT_MOMENTS)
        return false;
    *fault = (struct fault){
        .kind = fault_kind_name(record->kind),
        .found = fault_moment_name(record->moment),
        .size = record->size,
        .offset = record->offset,
        .from = record->window.from,
        .until = record->window.until,
        .allocated = stack_at(process, record->allocated),
        .freed = stack_at(process, record->freed),
        .noticed = stack_at(process, record->noticed),
    };
    return true;
}

static bool is_kind(const struct fault *fault, enum fault_kind kind)
{
    return strcmp(fault->kind, fault_kind_name(kind)) == 0;
}

char *fault_headline(const struct fault *fault)
{
    return formatted("%s: %s at offset %" PRIu64
                     " of a block of " COUNTED("byte") ", " WINDOW_FORMAT,
                     fault->kind, is_kind(fault, FAULT_DOUBLE_FREE) ? "a second free" : "a write",
                     fault->offset, COUNT(fault->size), WINDOW(*fault));
}

void fault_print(FILE *out, int indent, const struct fault *fault)
{
    char *headline = fault_headline(fault);

    fprintf(out, "%*s%s\n%*sallocated by:\n", indent, "", headline, indent + STEP, "");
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
    free(headline);
}

json_t *fault_json(const struct fault *fault)
{
    return json_pack("{s:s, s:o, s:o, s:o, s:s, s:o, s:o, s:o}", "kind", fault->kind, "size",
                     json_count(fault->size), "offset", json_count(fault->offset), "window",
                     window_json((struct journal_window){WINDOW(*fault)}), "found", fault->found,
                     "allocated", stack_json(&fault->allocated), "freed", stack_json(&fault->freed),
                     "noticed", stack_json(&fault->noticed));
}
