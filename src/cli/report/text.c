#include "cli/report/formats.h"

#include "cli/base/quote.h"
#include "cli/base/table.h"
#include "cli/heap/heap.h"
#include "cli/hunt/diagnose/proofs.h"
#include "cli/read/labels.h"

#include <stdlib.h>
#include <string.h>

enum { COMMAND_COLUMNS = 400, INDENT = 2 };

static char *duration_label(uint64_t nanoseconds)
{
    if (nanoseconds == JOURNAL_RUNNING)
        return copy_of("unfinished");
    if (nanoseconds < 1000000)
        return formatted("%.1f us", (double)nanoseconds / 1e3);
    return formatted("%.1f ms", (double)nanoseconds / 1e6);
}

void print_last_collections(FILE *out, const struct process *process)
{
    if (process->event_count == 0)
        return;
    struct table table = {.sides = "rrrll"};
    table_add(&table, "collection\tclock\ttook\tthread\tsite");
    for (size_t i = 0; i < process->event_count; i++) {
        const struct event *event = &process->events[i];
        char *took = duration_label(event->entry.duration_ns);
        char *thread = printable(event->task->name), *site = site_label(event->site);
        table_add(&table, "%" PRIu64 "\t%" PRIu64 "\t%s\t%s\t%s", event->entry.number,
                  event->entry.clock, took, thread, site);
        free(site);
        free(thread);
        free(took);
    }
    fputs("  its last collections:\n", out);
    table_finish(&table, out, 2 * INDENT);
}

static void print_state(FILE *out, const struct member *member)
{
    switch (member->state) {
    case PROCESS_EXITED:
        fprintf(out, "exited with status %d", member->process.header.exit_status);
        break;
    case PROCESS_REPLACED:
        fputs("replaced by exec", out);
        break;
    case PROCESS_RUNNING:
        fputs("still running", out);
        break;
    case PROCESS_STOPPED_SHORT:
        fputs("ended without calling exit, as by a signal", out);
        break;
    }
}

static void print_heading(FILE *out, const struct member *member)
{
    const struct process *process = &member->process;
    const struct journal_header *header = &process->header;
    char *name = process_label(process), *command = command_label(process, COMMAND_COLUMNS);
    char *totals = totals_label(&process->totals);
    fprintf(out, "%s: %s%s\n  %s\n  factor %" PRIu64 ", collector ", name, command,
            process->arguments_cut ? " (cut off)" : "", totals, header->factor);
    put_printable(out, header->collector);
    if (kind_of(process) != NULL)
        fprintf(out, ", kind %s", kind_of(process));
    fputs(", allocator ", out);
    put_printable(out, header->allocator);
    fprintf(out, "\n  %s process %d, ", header->flags & JOURNAL_FORKED ? "forked from" : "child of",
            header->parent);
    print_state(out, member);
    fputc('\n', out);
    free(totals);
    free(command);
    free(name);
}

static void print_notes_and_losses(FILE *out, const struct process *process)
{
    const struct journal_header *header = &process->header;
    char *notes = notes_label(process);
    if (notes[0] != '\0')
        fprintf(out, "  note: %s\n", notes);
    free(notes);
    if (process->problem[0] != '\0')
        fprintf(out, "  this journal is not whole: %s\n", process->problem);
    if (header->flags & JOURNAL_CANNOT_GROW)
        fputs("  the journal could not grow, as on a full disk\n", out);
    if (events_dropped(process) > 0 && process->problem[0] == '\0')
        fprintf(out, "  the journal dropped %" PRIu64 " events and kept the newest %" PRIu64 "\n",
                events_dropped(process), process->events_in_file);
    if (header->records_lost > 0)
        fprintf(out, "  the journal dropped %" PRIu64 " other records for want of room\n",
                header->records_lost);
}

static void finish_ranking(struct table *table, FILE *out, size_t count, size_t top)
{
    fputc('\n', out);
    table_finish(table, out, INDENT);
    if (count > top)
        fprintf(out, "  and %zu more; --top N shows them\n", count - top);
}

static int by_most_bytes(const void *left, const void *right)
{
    const struct journal_task *one = *(const struct journal_task *const *)left;
    const struct journal_task *other = *(const struct journal_task *const *)right;
    int order = order_of(other->totals.bytes, one->totals.bytes);
    return order != 0 ? order : order_of(one->id, other->id);
}

static void print_threads(FILE *out, const struct process *process, size_t top)
{
    size_t count = process->task_count;
    const struct journal_task **tasks = allocate(count, sizeof *tasks);
    memcpy(tasks, process->tasks, count * sizeof *tasks);
    qsort(tasks, count, sizeof *tasks, by_most_bytes);

    struct table table = {.sides = "rrrl"};
    table_add(&table, "bytes\tallocations\tcollections\tthread or task");
    for (size_t i = 0; i < count && i < top; i++) {
        const struct journal_totals *totals = &tasks[i]->totals;
        char *name = printable(tasks[i]->name);
        char *tid = tasks[i]->flags & JOURNAL_TASK_THREAD ? formatted("[%d]", tasks[i]->tid) : NULL;
        table_add(&table, "%" PRIu64 "\t%" PRIu64 "\t%" PRIu64 "\t%s%s", totals->bytes,
                  totals->allocations, totals->collections, name, tid != NULL ? tid : "");
        free(tid);
        free(name);
    }
    finish_ranking(&table, out, count, top);
    free(tasks);
}

static int by_most_collections(const void *left, const void *right)
{
    const struct journal_site *one = ((const struct site *)left)->record;
    const struct journal_site *other = ((const struct site *)right)->record;
    int order = order_of(other->collections, one->collections);
    return order != 0 ? order : order_of(one->first_visit_ns, other->first_visit_ns);
}

static void print_sites(FILE *out, const struct process *process, size_t top)
{
    size_t count = process->site_count;
    struct site *sites = allocate(count, sizeof *sites);
    memcpy(sites, process->sites, count * sizeof *sites);
    qsort(sites, count, sizeof *sites, by_most_collections);

    struct table table = {.sides = "rrll"};
    table_add(&table, "collections\tvisits\tid\tsite");
    for (size_t i = 0; i < count && i < top; i++) {
        const struct journal_site *record = sites[i].record;
        char *label = site_label(&sites[i]);
        table_add(&table, "%" PRIu64 "\t%" PRIu64 "\t" SITE_ID "\t%s", record->collections,
                  record->visits, record->id, label);
        free(label);
    }
    finish_ranking(&table, out, count, top);
    free(sites);
}

static bool went_wrong(const struct test_summary *test)
{
    return test->record->state == JOURNAL_TEST_FAILED ||
           test->record->state == JOURNAL_TEST_RUNNING;
}

static int by_failed_then_collections(const void *left, const void *right)
{
    const struct test_summary *one = left, *other = right;
    int order = went_wrong(other) - went_wrong(one);
    if (order == 0)
        order = order_of(other->collections, one->collections);
    return order != 0 ? order : order_of(one->record->started_ns, other->record->started_ns);
}

static void print_tests(FILE *out, const struct process *process, size_t top)
{
    size_t count;
    struct test_summary *tests = summarise_tests(process, &count);
    if (count == 0)
        return;
    qsort(tests, count, sizeof *tests, by_failed_then_collections);

    struct table table = {.sides = "rrll"};
    table_add(&table, "collections\tvisits\tstate\ttest");
    for (size_t i = 0; i < count && i < top; i++) {
        char *name = printable(tests[i].record->name);
        table_add(&table, "%" PRIu64 "\t%" PRIu64 "\t%s\t%s", tests[i].collections, tests[i].visits,
                  tests[i].state, name);
        free(name);
    }
    finish_ranking(&table, out, count, top);
    free(tests);
}

void write_text(FILE *out, const struct tree *tree, size_t top)
{
    const char *gap = "";
    for (size_t i = 0; i < tree->count; i++) {
        const struct member *member = &tree->members[i];
        const struct process *process = &member->process;
        if (is_fork_before_exec(member))
            continue;
        fputs(gap, out);
        gap = "\n";
        print_heading(out, member);
        print_notes_and_losses(out, process);
        if (process->totals.allocations > 0)
            print_threads(out, process, top);
        if (process->site_count > 0)
            print_sites(out, process, top);
        print_tests(out, process, top);
        bool ended_well = member->state == PROCESS_EXITED || member->state == PROCESS_REPLACED;
        if (!ended_well && process->event_count > 0) {
            fputc('\n', out);
            print_last_collections(out, process);
        }
        heap_print_report(out, process);
        print_diagnoses(out, process, true);
    }
}
