#include "cli/heap/heap.h"

#include "cli/base/fail.h"
#include "cli/heap/fault.h"
#include "cli/heap/internal.h"
#include "cli/heap/quantities.h"
#include "cli/heap/snapshots.h"
#include "cli/read/labels.h"
#include "cli/read/suppressions.h"

#include <stdlib.h>
#include <string.h>

enum { LEAKS_OFF, LEAKS_REPORT, LEAKS_FAIL };
enum { LEAKS_SHOWN_BY_RUN = 20 };

static struct flag_value policy, suppressions;

const struct flag heap_flags[] = {
    {.name = "leaks",
     .type = FLAG_WORD,
     .value_name = "POLICY",
     .words = (const char *const[]){"off", "report", "fail", NULL},
     .fallback = "report",
     .meaning = "With heap: whether to show leaks. Under fail, a run that leaked and would have "
                "passed ends with status 23.",
     .value = &policy},
    {.name = "suppressions",
     .type = FLAG_FILE,
     .value_name = "FILE",
     .meaning = "With heap: leaks to accept, as lines of leak:PATTERN. A pattern is a part of a "
                "function's, a source file's or a module's name, and may have *, ^ and $.",
     .value = &suppressions},
    {0},
};

static void require_heap(struct settings *settings, const char *flag)
{
    if (strcmp(collector_name(settings), "auto") == 0)
        settings->collector = "heap";
    if (strcmp(collector_name(settings), "heap") != 0)
        fail("%s needs the collector heap, not %s", flag, collector_name(settings));
    if (settings_parsed(settings).callback.text != NULL)
        fail("%s needs the collector heap, and a callback would take its place", flag);
    if (!settings_parsed(settings).marking.number)
        fail("%s needs marking, which is turned off", flag);
}

void heap_prepare(struct settings *settings)
{
    if (suppressions.given)
        suppressions_read(suppressions.text);
    if (settings == NULL)
        return;

    /* A file that holds only a hunt's lines does not ask for leaks to be sought. */
    bool is_only_for_hunts = !has_suppressions(SUPPRESS_LEAK) &&
                             (has_suppressions(SUPPRESS_TEST) || has_suppressions(SUPPRESS_NATIVE));
    if (policy.number != LEAKS_OFF && (policy.given || (suppressions.given && !is_only_for_hunts)))
        require_heap(settings, policy.given ? "--leaks" : "--suppressions");
    settings->judges_leaks = policy.number == LEAKS_FAIL;
}

static struct leaks leaks_to_show(const struct process *process)
{
    return policy.number == LEAKS_OFF ? (struct leaks){0} : leaks_of(process);
}

static void print_leaks(FILE *out, const struct process *process, const struct leaks *leaks,
                        size_t most)
{
    for (size_t i = 0; i < leaks->count && i < most; i++)
        leak_print(out, STEP, process, &leaks->items[i]);
    if (leaks->count > most)
        fprintf(out,
                "  and " COUNTED("smaller leak") ": to see all, keep the journals with --journal "
                                                 "DIR, and run gcstress report DIR\n",
                COUNT(leaks->count - most));
}

static void print_leak_totals(FILE *out, const struct leaks *leaks, uint64_t markings)
{
    if (policy.number == LEAKS_OFF || markings == 0)
        fputs("; leaks were not judged", out);
    else if (leaks->count == 0)
        fputs("; nothing leaked", out);
    else
        fprintf(out, "; " TALLY_FORMAT " leaked", TALLY(leaks->total));
    if (leaks->suppressed.blocks > 0)
        fprintf(out, "; " TALLY_FORMAT " suppressed", TALLY(leaks->suppressed));
    fputc('\n', out);
}

static void print_markings(FILE *out, uint64_t markings, uint64_t skipped)
{
    fprintf(out, "the heap was marked " COUNTED("time"), COUNT(markings));
    if (skipped > 0)
        fprintf(out, ", and marking was skipped " COUNTED("time"), COUNT(skipped));
}

void heap_print_findings(FILE *out, const struct tree *tree)
{
    struct leaks all = {0};
    uint64_t markings = 0, skipped = 0;
    bool any = false;

    for (size_t i = 0; i < tree->count; i++) {
        const struct process *process = &tree->members[i].process;
        const struct journal_heap *heap = heap_of(process);
        struct leaks leaks = leaks_to_show(process);
        struct fault fault;
        bool faulted = fault_read(process, &fault);

        if (faulted || leaks.count > 0) {
            char *name = process_label(process);

            fprintf(out, "gcstress: in the heap of %s:\n", name);
            free(name);
        }
        if (faulted)
            fault_print(out, STEP, &fault);
        print_leaks(out, process, &leaks, LEAKS_SHOWN_BY_RUN);
        free(leaks.items);
        if (heap == NULL)
            continue;
        any |= !faulted;
        markings += heap->markings;
        skipped += heap->markings_skipped;
        all.count += leaks.count;
        tally_add(&all.total, leaks.total);
        tally_add(&all.suppressed, leaks.suppressed);
    }
    if (any) {
        fputs("gcstress: ", out);
        print_markings(out, markings, skipped);
        print_leak_totals(out, &all, markings);
    }
}

void heap_print_unused_suppressions(void)
{
    const char *line;

    if (policy.number == LEAKS_OFF)
        return;
    for (size_t cursor = 0; (line = next_unused_suppression(SUPPRESS_LEAK, &cursor)) != NULL;)
        tell("this suppression matched nothing: %s", line);
}

int heap_judge_leaks(const struct tree *tree, int status)
{
    const struct process *unjudged = NULL;
    bool any = false, marked = false;

    if (status != 0 || policy.number != LEAKS_FAIL)
        return status;
    for (size_t i = 0; i < tree->count; i++) {
        const struct process *process = &tree->members[i].process;
        const struct journal_heap *heap = heap_of(process);
        struct leaks leaks = leaks_of(process);

        free(leaks.items);
        if (leaks.count > 0)
            return STATUS_HEAP_FINDING;
        any |= heap != NULL;
        marked |= heap != NULL && heap->markings > 0;
        if (heap != NULL && heap->flags & JOURNAL_HEAP_EXIT_UNMARKED)
            unjudged = process;
    }
    if (unjudged != NULL) {
        char *name = process_label(unjudged);

        tell("--leaks fail: leaks could not be judged, since %s was not marked at exit", name);
        free(name);
        return STATUS_REFUSED;
    }
    /* With no heap at all nothing was stressed, and run gives the reason for that. */
    if (any && !marked) {
        tell("--leaks fail: leaks could not be judged, since no process reached a point or exit");
        return STATUS_REFUSED;
    }
    return status;
}

static const char *check_name(const struct journal_heap *heap)
{
    return heap->flags & JOURNAL_HEAP_FULL ? "full" : "paced";
}

void heap_print_report(FILE *out, const struct process *process)
{
    const struct journal_heap *heap = heap_of(process);
    struct fault fault;

    if (heap == NULL)
        return;

    struct leaks leaks = leaks_to_show(process);
    fprintf(out, "  check %s; ", check_name(heap));
    print_markings(out, heap->markings, heap->markings_skipped);
    print_leak_totals(out, &leaks, heap->markings);
    if (leaks.recovered > 0)
        fprintf(out, "  " COUNTED("block") " seemed lost, and then came back or got freed\n",
                COUNT(leaks.recovered));
    if (fault_read(process, &fault))
        fault_print(out, STEP, &fault);
    print_leaks(out, process, &leaks, SIZE_MAX);
    snapshots_print(out, STEP, process);
    chains_print(out, STEP, process);
    free(leaks.items);
}

void heap_add_json(json_t *object, const struct process *process)
{
    const struct journal_heap *heap = heap_of(process);
    struct leaks leaks = leaks_to_show(process);
    json_t *findings = checked(json_array());
    struct fault fault;

    if (fault_read(process, &fault))
        json_array_append_new(findings, fault_json(&fault));
    for (size_t i = 0; i < leaks.count; i++)
        json_array_append_new(findings, leak_json(process, &leaks.items[i]));
    json_object_set_new(object, "findings", findings);
    free(leaks.items);
    if (heap == NULL)
        return;
    json_object_set_new(object, "heap",
                        json_pack("{s:s, s:o, s:o, s:o, s:o, s:o, s:o}", "check", check_name(heap),
                                  "markings", json_count(heap->markings), "markings_skipped",
                                  json_count(heap->markings_skipped), "suppressed",
                                  tally_json(leaks.suppressed), "recovered",
                                  json_count(leaks.recovered), "snapshots", snapshots_json(process),
                                  "kept_alive", chains_json(process)));
}
