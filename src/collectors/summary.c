#include "collectors/selection.h"

#include "core/options.h"
#include "core/quantity.h"
#include "core/task.h"
#include "journal/writer.h"
#include "platform/message.h"

#include <string.h>

static void add_count(struct text *line, uint64_t count, const char *what)
{
    text_add_number(line, count);
    text_add(line, what);
}

static void add_notes(struct text *line)
{
    for (const char *note = journal->notes; *note; note += *note == '\n') {
        size_t length = strcspn(note, "\n");

        text_add(line, "; ");
        text_add_escaped_bytes(line, note, length, length);
        note += length;
    }
}

static void add_kind(struct text *line)
{
    if (!journal_has_flag(JOURNAL_RUNTIME) || selection_was_refused() ||
        journal->kind == options.kind.number)
        return;
    text_add(line, "; this runtime has no kind ");
    text_add(line, kind_names[options.kind.number]);
    text_add(line, ", so it ran ");
    text_add(line, kind_names[journal->kind]);
}

/* NULL if there is nothing to add to the notes. */
static const char *why_no_collection(const struct journal_totals *totals)
{
    if (journal_has_flag(JOURNAL_EXCLUDED))
        return "STRESS_PROGRAM does not match this process";
    if (journal_has_flag(JOURNAL_AWAITS_LIBRARY))
        return "no library that STRESS_IN names was loaded";
    if (selection_lacks_runtime())
        return "this process has no such runtime";
    if (journal->factor == 0 || journal_has_flag(JOURNAL_BYPASSED) || selection_was_refused())
        return NULL;
    if (totals->points == 0)
        return "the clock never reached the factor";
    if (options.from.number != 0 || options.until.number != UINT64_MAX ||
        options.chance.number != FRACTION_ONE || options.sites.text)
        return "the schedule let no point collect";
    return "no point came where a collection could run";
}

void summary_write(void)
{
    static char buffer[2 * MESSAGE_LIMIT];
    struct text line = TEXT_IN(buffer);
    struct journal_totals totals = tasks_sum();

    /* Collecting while a runtime or a callback was still to come is no stress of it. */
    bool taken_over = journal_has_flag(JOURNAL_RUNTIME | JOURNAL_CALLBACK);
    uint64_t collections = totals.collections - (taken_over ? journal->fallback_collections : 0);

    add_count(&line, totals.bytes, " bytes in ");
    add_count(&line, totals.allocations, " allocations, ");
    add_count(&line, collections, " collections (");
    text_add(&line, journal->collector);
    text_add(&line, ", ");
    text_add_escaped(&line, journal->allocator, sizeof journal->allocator);
    text_add(&line, ")");
    add_notes(&line);
    add_kind(&line);

    const char *reason = collections == 0 ? why_no_collection(&totals) : NULL;
    if (reason) {
        text_add(&line, "; ");
        text_add(&line, reason);
    }
    if (collections != totals.collections) {
        text_add(&line, "; ");
        add_count(&line, journal->fallback_collections, " collections by a stand-in are left out");
    }
    if (taken_over && totals.points > totals.collections) {
        text_add(&line, "; ");
        add_count(&line, totals.points - totals.collections, " points became no collection");
    }
    message_write(buffer);
}
