#include "cli/run/summary.h"

#include "cli/base/fail.h"
#include "cli/base/quote.h"
#include "cli/base/table.h"
#include "cli/read/labels.h"

#include <stdlib.h>
#include <string.h>

enum { PROCESS_ROWS = 200, COMMAND_COLUMNS = 48, DEEPEST_INDENT = 8, PROGRAMS_SHOWN = 5 };

#define FIGURES "%" PRIu64 "\t%" PRIu64 "\t%" PRIu64
#define FIGURES_OF(totals) (totals).bytes, (totals).allocations, (totals).collections
#define HEADINGS "bytes\tallocations\tcollections\tcollector\tallocator"

static const char *const remarks[] = {
    [PROCESS_EXITED] = "",
    [PROCESS_REPLACED] = "",
    [PROCESS_RUNNING] = " (still running)",
    [PROCESS_STOPPED_SHORT] = " (no exit)",
};

static void add_totals(struct journal_totals *sum, const struct process *process)
{
    sum->bytes += process->totals.bytes;
    sum->allocations += process->totals.allocations;
    sum->collections += process->totals.collections;
}

static void add_process_row(struct table *table, const struct member *member)
{
    const struct process *process = &member->process;
    int indent = 2 * (int)(member->depth < DEEPEST_INDENT ? member->depth : DEEPEST_INDENT);
    char *command = command_label(process, COMMAND_COLUMNS);
    char *collector = printable(process->header.collector);
    char *allocator = printable(process->header.allocator);
    table_add(table, "%d\t" FIGURES "\t%s\t%s\t%*s%s%s", process->header.pid,
              FIGURES_OF(process->totals), collector, allocator, indent, "", command,
              remarks[member->state]);
    free(allocator);
    free(collector);
    free(command);
}

/* Adds the processes that came from `origin`, each followed by its own: first the forked children,
 * then the program that replaced it by exec. They all come after `origin` in the tree's order. */
static void add_process_rows(struct table *table, const struct tree *tree, size_t from,
                             const struct member *origin)
{
    for (int execs = 0; execs <= 1; execs++) {
        for (size_t i = from; i < tree->count; i++) {
            const struct member *member = &tree->members[i];
            bool is_exec = origin != NULL && member->depth == origin->depth;
            if (member->origin != origin || is_exec != execs)
                continue;
            if (!is_fork_before_exec(member))
                add_process_row(table, member);
            add_process_rows(table, tree, i + 1, member);
        }
    }
}

static int by_program(const void *left, const void *right)
{
    const struct process *one = *(const struct process *const *)left;
    const struct process *other = *(const struct process *const *)right;
    int order = strcmp(process_name(one), process_name(other));
    if (order == 0)
        order = strcmp(one->header.collector, other->header.collector);
    return order != 0 ? order : strcmp(one->header.allocator, other->header.allocator);
}

static void add_program_rows(struct table *table, const struct process **shown, size_t count)
{
    qsort(shown, count, sizeof *shown, by_program);
    for (size_t first = 0, next = 0; first < count; first = next) {
        struct journal_totals sum = {0};
        while (next < count && by_program(&shown[first], &shown[next]) == 0)
            add_totals(&sum, shown[next++]);
        char *name = printable_within(process_name(shown[first]), COMMAND_COLUMNS);
        char *collector = printable(shown[first]->header.collector);
        char *allocator = printable(shown[first]->header.allocator);
        table_add(table, "%zu\t" FIGURES "\t%s\t%s\t%s", next - first, FIGURES_OF(sum), collector,
                  allocator, name);
        free(allocator);
        free(collector);
        free(name);
    }
}

/* Whether some process purged, or all had only that collector. A shell that merely started a
 * runtime does not count. */
static bool relies_on_purge(const struct process **shown, size_t count)
{
    size_t purging = 0;
    for (size_t i = 0; i < count; i++) {
        if (strcmp(shown[i]->header.collector, "purge") != 0 || shown[i]->header.factor == 0)
            continue;
        if (shown[i]->totals.collections > 0)
            return true;
        purging++;
    }
    return purging == count;
}

void print_tree(FILE *out, const struct tree *tree)
{
    if (tree->count == 0)
        return;
    const struct process **shown = allocate(tree->count, sizeof *shown);
    struct journal_totals sum = {0};
    size_t count = 0;
    for (size_t i = 0; i < tree->count; i++) {
        add_totals(&sum, &tree->members[i].process);
        if (!is_fork_before_exec(&tree->members[i]))
            shown[count++] = &tree->members[i].process;
    }
    char *totals = totals_label(&sum);
    fprintf(out, "gcstress: %zu process%s: %s\n", count, count == 1 ? "" : "es", totals);
    free(totals);

    struct table table = {.sides = "rrrrlll"};
    if (count <= PROCESS_ROWS) {
        table_add(&table, "pid\t" HEADINGS "\tcommand");
        add_process_rows(&table, tree, 0, NULL);
    } else {
        table_add(&table, "processes\t" HEADINGS "\tprogram");
        add_program_rows(&table, shown, count);
    }
    table_finish(&table, out, 2);
    if (relies_on_purge(shown, count))
        fputs("  purge checks nothing: it only releases free memory. To check a C heap, give "
              "--collector heap.\n",
              out);
    free(shown);
}

static int by_notes_then_start(const void *left, const void *right)
{
    const struct process *one = *(const struct process *const *)left;
    const struct process *other = *(const struct process *const *)right;
    int order = strcmp(one->header.notes, other->header.notes);
    return order != 0 ? order : order_of(one->header.started_ns, other->header.started_ns);
}

void print_notes(const struct tree *tree)
{
    const struct process **noted = allocate(tree->count, sizeof *noted);
    size_t count = 0;
    for (size_t i = 0; i < tree->count; i++)
        if (tree->members[i].process.header.notes[0] != '\0' &&
            !is_fork_before_exec(&tree->members[i]))
            noted[count++] = &tree->members[i].process;
    qsort(noted, count, sizeof *noted, by_notes_then_start);

    for (size_t first = 0, next = 0; first < count; first = next) {
        while (next < count && strcmp(noted[first]->header.notes, noted[next]->header.notes) == 0)
            next++;
        char *name = process_label(noted[first]), *notes = notes_label(noted[first]);
        if (next - first > 1)
            tell("%s and %zu more: %s", name, next - first - 1, notes);
        else
            tell("%s: %s", name, notes);
        free(notes);
        free(name);
    }
    free(noted);
}

void print_uninstrumented(const struct uninstrumented_list *uninstrumented, const char *verdict)
{
    const char *shown[PROGRAMS_SHOWN];
    size_t count = 0;
    for (size_t i = 0; i < uninstrumented->count; i++) {
        const char *reason = uninstrumented->items[i].reason;
        bool is_told = verdict != NULL && strstr(verdict, reason) != NULL;
        for (size_t k = 0; k < count; k++)
            is_told |= strcmp(shown[k], reason) == 0;
        if (is_told)
            continue;
        if (count == PROGRAMS_SHOWN) {
            tell(NOT_STRESSED "other programs too");
            return;
        }
        shown[count++] = reason;
        tell(NOT_STRESSED "%s", reason);
    }
}
