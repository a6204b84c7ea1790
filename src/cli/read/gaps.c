#include "cli/read/gaps.h"

#include "cli/base/memory.h"
#include "cli/launch/executable.h"
#include "cli/read/labels.h"

#include <stdlib.h>
#include <string.h>

/* The library sees only exported symbols, and some compilers link their runtime in without
 * exporting it. Each file is read once, since a hunt asks about the same ones after every run. */
static const char *runtime_in_executable(const char *path)
{
    static struct answer {
        char *path;
        const char *runtime;
    } * answers;
    static size_t count;
    for (size_t i = 0; i < count; i++)
        if (strcmp(answers[i].path, path) == 0)
            return answers[i].runtime;
    APPEND(answers, count, (struct answer){copy_of(path), runtime_linked_into(path)});
    return answers[count - 1].runtime;
}

const char *unforced_runtime(const struct process *process)
{
    const char *runtime = unforced_name(process->header.unforced);
    const char *executable = process_executable(process);
    if (runtime == NULL && executable != NULL && process->header.runtimes == 0)
        runtime = runtime_in_executable(executable);
    return runtime;
}

bool has_lost_child(const struct tree *tree)
{
    for (size_t i = 0; i < tree->count; i++)
        if (tree->members[i].process.header.flags & JOURNAL_LOST_CHILD)
            return true;
    return false;
}

static char *why_process_incomplete(const struct process *process)
{
    const struct journal_header *header = &process->header;
    if (header->flags & JOURNAL_CANNOT_GROW)
        return formatted("the journal of %s could not grow, as on a full disk",
                         process_name(process));
    if (header->flags & JOURNAL_LOST_CHILD)
        return formatted("a child of %s could not reach the library or the folder of journals, as "
                         "after chroot or in a sandbox",
                         process_name(process));
    if (header->records_lost > 0)
        return formatted("the journal of %s reached its limit of %d MiB", process_name(process),
                         JOURNAL_LIMIT >> 20);
    if (!(header->flags & JOURNAL_HEAP_UNCHECKED))
        return NULL;
    char *notes = notes_label(process);
    char *clause = formatted("the checked heap could not check %s: %s", process_name(process),
                             notes[0] != '\0' ? notes : "it ran out of room for its records");
    free(notes);
    return clause;
}

char *why_incomplete(const struct tree *tree)
{
    if (tree->lacks_journal)
        return copy_of("a process could not create its journal, as on a full disk");
    if (tree->damage != NULL)
        return formatted("a journal was not read whole (%s)", tree->damage);
    char *clause = NULL;
    for (size_t i = 0; clause == NULL && i < tree->count; i++)
        clause = why_process_incomplete(&tree->members[i].process);
    return clause;
}
