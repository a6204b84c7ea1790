/* libFuzzer's harness for the journal's reader: any bytes keep the promises of reader.h. */
#include "journal/reader.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define REQUIRE(promise) ((promise) ? (void)0 : abort())

static bool lies_within(const struct journal_record *record, const char *string)
{
    return string + strlen(string) < (const char *)record + record->size;
}

static void check_records(const struct process *process)
{
    for (size_t i = 0; i < process->record_count; i++) {
        const struct journal_record *record = process->records[i].record;
        journal_ref ref = process->records[i].ref;
        REQUIRE(process_record(process, ref, record->type, record->size) == record);
        REQUIRE(memchr(record, 0, record->size) != NULL);
        if (record->type == JOURNAL_TEXT)
            REQUIRE(lies_within(record, process_text(process, ref)));
    }
    for (size_t i = 0; i < process->module_count; i++) {
        const struct journal_module *module = process->modules[i];
        REQUIRE(lies_within(&module->record, module->path));
        REQUIRE(module->build_id_length <= sizeof module->build_id);
    }
    for (size_t i = 0; i < process->task_count; i++) {
        const struct journal_task *task = process->tasks[i];
        REQUIRE(strlen(task->name) < sizeof task->name);
        REQUIRE(task->totals.bytes <= process->totals.bytes);
        REQUIRE(i == 0 || process->tasks[i - 1]->id <= task->id);
    }
}

static void check_strings(const struct process *process)
{
    const struct journal_header *header = &process->header;
    REQUIRE(strlen(header->notes) < sizeof header->notes);
    REQUIRE(strlen(header->allocator) < sizeof header->allocator);
    REQUIRE(strlen(header->collector) < sizeof header->collector);
    REQUIRE(process_name(process)[0] != '\0');
    REQUIRE(process->arguments[process->argument_count] == NULL);

    const struct journal_record *command =
        process_next_record(process, &(size_t){0}, JOURNAL_COMMAND, 0);
    REQUIRE(command != NULL ? lies_within(command, process->folder) : !process->argument_count);
    for (size_t i = 0; i < process->argument_count; i++)
        REQUIRE(lies_within(command, process->arguments[i]));
}

static void check_events(const struct process *process, size_t newest)
{
    REQUIRE(process->event_count <= newest && process->event_count <= process->events_in_file);
    for (size_t i = 0; i < process->event_count; i++) {
        const struct event *event = &process->events[i];
        REQUIRE(i == 0 || event[-1].entry.number < event->entry.number);
        REQUIRE(process_task_index(process, event->task->id) < process->task_count);
        REQUIRE(event->site == NULL || event->site->record->record.type == JOURNAL_SITE);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    int file = memfd_create("journal", 0);
    REQUIRE(write(file, bytes, size) == (ssize_t)size);

    const size_t limits[] = {ALL_EVENTS, 3};
    for (size_t i = 0; i < sizeof limits / sizeof *limits; i++) {
        struct process process;
        if (process_read(&process, file, limits[i])) {
            check_records(&process);
            check_strings(&process);
            check_events(&process, limits[i]);
        } else {
            REQUIRE(process.problem[0] != '\0');
        }
        process_free(&process);
    }
    close(file);
    return 0;
}
