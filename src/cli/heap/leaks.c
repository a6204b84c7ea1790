#include "cli/heap/internal.h"

#include "cli/base/memory.h"
#include "cli/heap/quantities.h"
#include "cli/read/suppressions.h"
#include "cli/read/symbols.h"

#include <stdlib.h>

/* Every frame is tried, even after a match, so that each line that matches counts as used. */
static bool is_suppressed(const struct process *process, journal_ref ref, journal_ref function)
{
    if (!has_suppressions(SUPPRESS_LEAK))
        return false;

    struct stack stack = stack_at(process, ref);
    char *name = demangled(process_text(process, function));
    bool matched = suppression_matches(SUPPRESS_LEAK, name);
    free(name);
    for (const struct location *at = stack.frames; at < stack.frames + stack.depth; at++) {
        matched |= at->module != NULL && suppression_matches(SUPPRESS_LEAK, at->module->path);
        for (const struct frame *frame = frame_at(at->module, at->address); frame != NULL;
             frame = frame->caller) {
            matched |= suppression_matches(SUPPRESS_LEAK, frame->function);
            matched |= suppression_matches(SUPPRESS_LEAK, frame->file);
        }
    }
    return matched;
}

static int by_stack_then_time(const void *left, const void *right)
{
    const struct leak *one = left, *other = right;

    return one->stack != other->stack ? order_of(one->stack, other->stack)
                                      : order_of(one->first.until, other->first.until);
}

static int by_size(const void *left, const void *right)
{
    const struct leak *one = left, *other = right;

    return one->lost.bytes != other->lost.bytes ? order_of(other->lost.bytes, one->lost.bytes)
                                                : order_of(one->stack, other->stack);
}

static void merge_by_stack(struct leaks *leaks)
{
    struct leak *last = leaks->items;

    qsort(leaks->items, leaks->count, sizeof *last, by_stack_then_time);
    for (const struct leak *next = last + 1; next < leaks->items + leaks->count; next++) {
        if (next->stack != last->stack) {
            *++last = *next;
            continue;
        }
        tally_add(&last->lost, next->lost);
        last->holder = next->holder == 0 ? 0 : last->holder;
        last->until = next->until > last->until ? next->until : last->until;
    }
    leaks->count = (size_t)(last + 1 - leaks->items);
    qsort(leaks->items, leaks->count, sizeof *last, by_size);
}

struct leaks leaks_of(const struct process *process)
{
    struct leaks leaks = {0};
    const struct journal_leak *record;

    for (size_t cursor = 0;
         (record = process_next_record(process, &cursor, JOURNAL_LEAK, sizeof *record)) != NULL;) {
        leaks.recovered += record->recovered;
        if (record->lost.blocks == 0)
            continue;

        struct journal_named_leak named = {0};
        if (record->record.size >= sizeof named)
            named = *(const struct journal_named_leak *)record;
        if (is_suppressed(process, record->stack, named.function) ||
            is_suppressed(process, record->holder, named.holder_function)) {
            tally_add(&leaks.suppressed, record->lost);
            continue;
        }
        tally_add(&leaks.total, record->lost);
        APPEND(leaks.items, leaks.count,
               (struct leak){record->stack, record->holder, record->lost, record->first,
                             record->until});
    }
    if (leaks.count > 0)
        merge_by_stack(&leaks);
    return leaks;
}

void leak_print(FILE *out, int indent, const struct process *process, const struct leak *leak)
{
    struct stack stack = stack_at(process, leak->holder);
    bool spread = leak->until > leak->first.until;

    fprintf(out, "%*sleak: " TALLY_FORMAT ", %slost " WINDOW_FORMAT, indent, "", TALLY(leak->lost),
            spread ? "the first " : "", WINDOW(leak->first));
    if (spread)
        fprintf(out, ", the last by %" PRIu64, leak->until);
    fputc('\n', out);
    if (leak->holder != 0) {
        char *holder = stack_label(&stack);

        fprintf(out, "%*sheld only by a lost block from %s\n", indent + STEP, "", holder);
        free(holder);
    }
    stack = stack_at(process, leak->stack);
    fprintf(out, "%*sallocated by:\n", indent + STEP, "");
    stack_print(out, indent + 2 * STEP, &stack);
}

json_t *leak_json(const struct process *process, const struct leak *leak)
{
    struct stack stack = stack_at(process, leak->stack);

    return json_pack("{s:s, s:o, s:o, s:b, s:o, s:o, s:o}", "kind", "leak", "size",
                     json_count(leak->lost.bytes), "blocks", json_count(leak->lost.blocks),
                     "direct", leak->holder == 0, "window", window_json(leak->first),
                     "last_lost_by", json_count(leak->until), "allocated", stack_json(&stack));
}
