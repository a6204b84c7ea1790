#include "cli/read/unstressed.h"

#include "cli/base/memory.h"
#include "cli/heap/snapshots.h"
#include "cli/launch/executable.h"
#include "cli/read/labels.h"
#include "cli/read/uninstrumented.h"
#include "core/quantity.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { OWN_COLLECTOR = JOURNAL_RUNTIME | JOURNAL_CALLBACK };

static bool collector_is(const struct settings *settings, const char *name)
{
    return strcmp(collector_name(settings), name) == 0;
}

static bool asks_for_runtime(const struct settings *settings)
{
    return !collector_is(settings, "auto") && !collector_is(settings, "none") &&
           !collector_is(settings, "purge") && !collector_is(settings, "heap");
}

/* The flags of all the processes that STRESS_PROGRAM lets collect. */
static uint32_t chosen_flags(const struct tree *tree)
{
    uint32_t flags = 0;
    for (size_t i = 0; i < tree->count; i++)
        if (!(tree->members[i].process.header.flags & JOURNAL_EXCLUDED))
            flags |= tree->members[i].process.header.flags;
    return flags;
}

bool purges_prove_nothing(const struct tree *tree, const struct settings *settings)
{
    if (settings_parsed(settings).callback.text != NULL || asks_for_runtime(settings))
        return true;
    return chosen_flags(tree) & (collector_is(settings, "auto") ? OWN_COLLECTOR : JOURNAL_CALLBACK);
}

uint64_t stress_of(const struct process *process, bool without_purges)
{
    if (strcmp(process->header.collector, "none") == 0)
        return 0;
    /* The header's count is used because a full disk may have cost the threads their records. */
    uint64_t collections = process->header.events;
    uint64_t left_out = without_purges ? process->header.fallback_collections : 0;
    return collections > left_out ? collections - left_out : 0;
}

static bool was_marked(const struct process *process)
{
    const struct journal_heap *heap = heap_of(process);
    return heap != NULL && heap->markings > 0 && !(process->header.flags & JOURNAL_AWAITS_LIBRARY);
}

/* A shell's own collections do not count if the program that it started never loaded the library,
 * or has its own malloc. */
static bool was_stressed(const struct tree *tree, const struct uninstrumented_list *uninstrumented,
                         bool without_purges, bool markings_count)
{
    bool *leads_to_bypass = allocate(tree->count, sizeof *leads_to_bypass), stressed = false;
    /* The marking of a wrapper such as `timeout` says nothing about the program that it starts. */
    bool *starts_program = allocate(tree->count, sizeof *starts_program);
    for (size_t i = 0; i < uninstrumented->count; i++)
        leads_to_bypass[uninstrumented->items[i].starter - tree->members] |=
            !uninstrumented->items[i].is_harmless;
    for (size_t i = tree->count; !stressed && i-- > 0;) {
        const struct member *member = &tree->members[i];
        uint32_t flags = member->process.header.flags;
        leads_to_bypass[i] |= (flags & JOURNAL_BYPASSED) && !(flags & JOURNAL_EXCLUDED);
        if (member->origin != NULL) {
            size_t origin = (size_t)(member->origin - tree->members);
            leads_to_bypass[origin] |= leads_to_bypass[i];
            starts_program[origin] |= starts_program[i] || !(flags & JOURNAL_FORKED);
        }
        if (!leads_to_bypass[i] || (flags & OWN_COLLECTOR))
            stressed = stress_of(&member->process, without_purges) > 0 ||
                       (markings_count && !starts_program[i] && was_marked(&member->process));
    }
    free(starts_program);
    free(leads_to_bypass);
    return stressed;
}

/* Ranks processes by how likely each is the one that the user meant to stress. */
static int relevance(const struct process *process)
{
    uint32_t flags = process->header.flags;
    if (flags & JOURNAL_EXCLUDED)
        return 0;
    return 1 + (flags & OWN_COLLECTOR ? 2 : 0) + (flags & JOURNAL_BYPASSED ? 1 : 0);
}

static const struct member *most_relevant(const struct tree *tree)
{
    const struct member *best = tree->members;
    for (const struct member *member = best; member < tree->members + tree->count; member++) {
        int lead = relevance(&member->process) - relevance(&best->process);
        if (lead > 0 || (lead == 0 && member->process.totals.bytes >= best->process.totals.bytes))
            best = member;
    }
    return best;
}

/* Whether some site was visited and never collected, not counting those with a flag in `aside`. */
static bool has_idle_site(const struct process *process, uint32_t aside)
{
    for (size_t i = 0; i < process->site_count; i++)
        if (process->sites[i].record->collections == 0 &&
            !(process->sites[i].record->flags & aside))
            return true;
    return false;
}

/* What held a process back, as words to follow its name. */
static char *what_held_back(const struct process *process, const struct options *asked)
{
    const struct journal_header *header = &process->header;
    uint64_t bytes = process->totals.bytes;
    if (header->flags & JOURNAL_BYPASSED)
        return copy_of("has its own malloc");
    if (header->flags & JOURNAL_CANNOT_GROW)
        return copy_of("could not write its whole journal; make room on the disk");
    if (header->flags & JOURNAL_AWAITS_LIBRARY)
        return formatted("loaded no library whose file name matches --in '%s'",
                         asked->in.text != NULL ? asked->in.text : "");
    if (header->factor == 0)
        return copy_of("had a factor of 0, which only counts");
    if (strcmp(header->collector, "none") == 0)
        return copy_of("had the collector none, which only counts");
    if (bytes == 0)
        return copy_of("requested no memory, so it never reached the factor");
    if (bytes < header->factor)
        return formatted("requested %" PRIu64 " bytes and never reached the factor of %" PRIu64
                         "; give a smaller --factor",
                         bytes, header->factor);
    if (asked->sites.text != NULL && has_idle_site(process, 0))
        return copy_of("visited none of the sites that --sites names");
    if ((header->flags & JOURNAL_RUNTIME) &&
        has_idle_site(process, asked->loading.number == 0 ? JOURNAL_SITE_LOADING : 0))
        return copy_of("had its collector switched off wherever a collection was due");
    if (asked->loading.number == 0 && has_idle_site(process, 0))
        return copy_of("visited sites only while it was loading; try --loading on");
    if (asked->from.number > 0 || asked->until.number != UINT64_MAX)
        return formatted("requested %" PRIu64 " bytes and did not collect between --from and "
                         "--until; widen that window",
                         bytes);
    if (asked->chance.number < FRACTION_ONE)
        return copy_of("drew none of its points; raise --chance or give a smaller --factor");
    if (!(header->flags & OWN_COLLECTOR))
        return formatted("ran no collection with the collector %s", header->collector);
    return copy_of("never ran its own collector, and purges prove nothing beside one");
}

static char *why_held_back(const struct member *member, const struct options *asked)
{
    const struct process *process = &member->process;
    char *name = process_label(process), *reason = what_held_back(process, asked);
    char *notes = notes_label(process);
    struct memstream output;
    FILE *line = memstream_open(&output);
    fprintf(line, "%s %s", name, reason);
    if (notes[0] != '\0')
        fprintf(line, " (%s)", notes);
    if (member->state == PROCESS_STOPPED_SHORT)
        fputs("; it " NO_EXIT_SEEN, line);
    free(notes);
    free(reason);
    free(name);
    return memstream_close(&output);
}

/* NULL if no uninstrumented program is to blame. */
static char *why_uninstrumented(const struct uninstrumented_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        if (!list->items[i].is_harmless)
            return formatted("%s, or name another to stress with --program", list->items[i].reason);
    return NULL;
}

static char *why_no_process_collected(const struct tree *tree, const struct settings *settings,
                                      const char *program)
{
    if (tree->count == 0)
        return formatted("%s kept no journal: it did not load the library, or could not write one",
                         program);

    struct options asked = settings_parsed(settings);
    const struct member *relevant = most_relevant(tree);
    if (relevant->process.header.flags & JOURNAL_EXCLUDED)
        return formatted("the arguments of no process match --program '%s'",
                         asked.program.text != NULL ? asked.program.text : "");
    if (asked.callback.text != NULL && !(chosen_flags(tree) & JOURNAL_CALLBACK))
        return formatted("no process had the callback '%s'; a symbol in an executable needs "
                         "-rdynamic",
                         asked.callback.text);
    if (asks_for_runtime(settings) && !(chosen_flags(tree) & OWN_COLLECTOR))
        return formatted("no process had the runtime that --collector %s needs",
                         collector_name(settings));
    return why_held_back(relevant, &asked);
}

char *why_unstressed(const struct tree *tree, const struct settings *settings, const char *program)
{
    bool without_purges = purges_prove_nothing(tree, settings);
    struct uninstrumented_list uninstrumented = uninstrumented_in(tree, settings);
    char *reason = NULL;
    if (!was_stressed(tree, &uninstrumented, without_purges, settings->judges_leaks)) {
        reason = why_command_unloadable(program);
        if (reason == NULL && !without_purges && !(chosen_flags(tree) & JOURNAL_BYPASSED))
            reason = why_uninstrumented(&uninstrumented);
        if (reason == NULL)
            reason = why_no_process_collected(tree, settings, program);
    }
    uninstrumented_free(&uninstrumented);
    return reason;
}
