#include "journal/lookup.h"

#include "platform/compiler.h"
#include "platform/text.h"

#include <stdlib.h>

static const void *if_fits(const struct journal_record *record, uint32_t type, size_t size)
{
    return record->type == type && record->size >= size ? record : NULL;
}

static int by_ref(const void *wanted, const void *entry)
{
    return order_of(*(const journal_ref *)wanted, ((const struct record_entry *)entry)->ref);
}

const void *process_record(const struct process *process, journal_ref ref, uint32_t type,
                           size_t size)
{
    const struct record_entry *entry =
        bsearch(&ref, process->records, process->record_count, sizeof *entry, by_ref);
    return entry != NULL ? if_fits(entry->record, type, size) : NULL;
}

const void *process_next_record(const struct process *process, size_t *cursor, uint32_t type,
                                size_t size)
{
    const void *record = NULL;
    while (record == NULL && *cursor < process->record_count)
        record = if_fits(process->records[(*cursor)++].record, type, size);
    return record;
}

const struct journal_module *process_module(const struct process *process, journal_ref ref)
{
    return process_record(process, ref, JOURNAL_MODULE, sizeof(struct journal_module));
}

const char *process_text(const struct process *process, journal_ref ref)
{
    const struct journal_text *text = process_record(process, ref, JOURNAL_TEXT, sizeof *text);
    return text != NULL ? text->text : NULL;
}

static int by_task_id(const void *wanted, const void *task)
{
    return order_of(*(const uint64_t *)wanted, (*(const struct journal_task *const *)task)->id);
}

size_t process_task_index(const struct process *process, uint64_t id)
{
    const struct journal_task **found =
        bsearch(&id, process->tasks, process->task_count, sizeof *found, by_task_id);
    return found != NULL ? (size_t)(found - process->tasks) : process->task_count;
}

const struct journal_task *process_task(const struct process *process, uint64_t id)
{
    size_t place = process_task_index(process, id);
    if (place < process->task_count)
        return process->tasks[place];
    return id != JOURNAL_OTHERS ? process_task(process, JOURNAL_OTHERS) : NULL;
}

uint64_t events_dropped(const struct process *process)
{
    uint64_t begun = process->header.events;
    return begun > process->events_in_file ? begun - process->events_in_file : 0;
}

const char *process_executable(const struct process *process)
{
    for (size_t i = 0; i < process->module_count; i++)
        if (process->modules[i]->flags & JOURNAL_MODULE_EXECUTABLE)
            return process->modules[i]->path;
    return NULL;
}

const char *process_name(const struct process *process)
{
    const char *name = process->argument_count > 0 ? path_name(process->arguments[0]) : "";
    return name[0] != '\0' ? name : "?";
}

const char *unforced_name(uint32_t row)
{
    static const char *const names[] = {
        NULL,
#define UNFORCED(name, symbol) name,
#include "journal/unforced.def"
#undef UNFORCED
    };
    return row < COUNT_OF(names) ? names[row] : NULL;
}
