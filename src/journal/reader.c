#include "journal/reader.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define TERMINATE(array) ((array)[sizeof(array) - 1] = '\0')

/* No event has so high a number, even after years of collections, so one that has is damaged. */
#define IMPOSSIBLE_NUMBER (UINT64_C(1) << 56)

static const struct journal_task unrecorded_others = {.id = JOURNAL_OTHERS, .name = "(others)"};

/* Keeps the first problem, since later ones mostly follow from it. Returns false. */
__attribute__((format(printf, 2, 3))) static bool note_problem(struct process *process,
                                                               const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (process->problem[0] == '\0')
        vsnprintf(process->problem, sizeof process->problem, format, arguments);
    va_end(arguments);
    return false;
}

static void note_damage(struct process *process, size_t offset)
{
    note_problem(process, "it is damaged at byte %zu, so its figures may be wrong", offset);
}

static void *array_for(struct process *process, size_t count, size_t size)
{
    void *array = calloc(count + 1, size);
    if (array == NULL)
        note_problem(process, "there is not enough memory to read it");
    return array;
}

/* Reads up to `length` bytes from the start, and returns how many there were. The file is not
 * mapped, because a mapping would fault if the file shrank. */
static size_t read_prefix(struct process *process, int file, void *buffer, size_t length)
{
    size_t done = 0;
    while (done < length) {
        ssize_t count = pread(file, (char *)buffer + done, length - done, (off_t)done);
        if (count < 0 && errno == EINTR)
            continue;
        if (count < 0)
            note_problem(process, "it cannot be read: %s", strerror(errno));
        if (count <= 0)
            break;
        done += (size_t)count;
    }
    return done;
}

static bool read_header(struct process *process, int file)
{
    struct journal_header *header = &process->header;
    size_t length = read_prefix(process, file, header, sizeof *header);
    size_t magic_length = length < sizeof header->magic ? length : sizeof header->magic;
    if (length == 0)
        return note_problem(process, "it is empty");
    if (memcmp(header->magic, JOURNAL_MAGIC, magic_length) != 0)
        return note_problem(process, "it is not a journal");
    /* Text that happens to start with the magic word has no zero byte here. */
    if (header->format > UINT16_MAX)
        return note_problem(process, "it is not a journal, or its format number is damaged");
    if (header->format > JOURNAL_FORMAT)
        return note_problem(process, "it has the newer format %" PRIu32 "; use a newer gcstress",
                            header->format);
    if (length < sizeof *header)
        return note_problem(process, "it is cut off inside its header, after %zu bytes", length);
    if (header->format == 0 || header->pid <= 0 || header->used < sizeof *header ||
        header->used > JOURNAL_LIMIT || header->used % JOURNAL_ALIGNMENT != 0)
        return note_problem(process, "its header is damaged");

    TERMINATE(header->allocator);
    TERMINATE(header->collector);
    TERMINATE(header->notes);
    return true;
}

/* Makes a record's last string end within it. False if it is too small for its type. */
static bool terminate_strings(struct journal_record *record)
{
    size_t least = 0;
    switch (record->type) {
    case JOURNAL_EVENTS:
        return record->size >= sizeof(struct journal_events);
    case JOURNAL_TASK:
        if (record->size >= sizeof(struct journal_task))
            TERMINATE(((struct journal_task *)record)->name);
        return record->size >= sizeof(struct journal_task);
    case JOURNAL_MODULE:
        least = sizeof(struct journal_module) + 1;
        break;
    case JOURNAL_COMMAND:
    case JOURNAL_TEXT:
    case JOURNAL_LAUNCH:
    case JOURNAL_TEST:
        break;
    default:
        return true;
    }
    ((char *)record)[record->size - 1] = '\0';
    return record->size >= least;
}

static struct journal_record *record_at(const struct process *process, size_t offset)
{
    return (struct journal_record *)(process->bytes + offset);
}

/* Checks the size and the strings of each record, counts records and blocks of events, and returns
 * where the whole records end. */
static size_t validate_records(struct process *process, size_t length, size_t *records,
                               size_t *blocks)
{
    size_t at = sizeof(struct journal_header);
    while (at + JOURNAL_ALIGNMENT <= length) {
        struct journal_record *record = record_at(process, at);
        if (record->size == 0 || record->size % JOURNAL_ALIGNMENT != 0 ||
            record->size > length - at) {
            note_damage(process, at);
            break;
        }
        if (!terminate_strings(record)) {
            note_damage(process, at);
            record->type = JOURNAL_UNFINISHED;
        }
        ++*(record->type == JOURNAL_EVENTS ? blocks : records);
        at += record->size;
    }
    return at;
}

static void copy_events(struct process *process, size_t offset)
{
    const struct journal_events *block = (const void *)record_at(process, offset);
    for (size_t i = 0; i < JOURNAL_EVENTS_PER_BLOCK; i++) {
        uint64_t number = block->events[i].number;
        if (number >= IMPOSSIBLE_NUMBER)
            note_damage(process, offset);
        else if (number != 0)
            process->events[process->event_count++].entry = block->events[i];
    }
}

static int by_number(const void *left, const void *right)
{
    return order_of(((const struct event *)left)->entry.number,
                    ((const struct event *)right)->entry.number);
}

static void *shrink(void *block, size_t size)
{
    void *smaller = realloc(block, size + 1);
    return smaller != NULL ? smaller : block;
}

/* Events are in order already, unless the newest have replaced the oldest. */
static void order_events(struct process *process)
{
    struct event *events = process->events;
    size_t count = process->event_count, ordered = 1;
    while (ordered < count && by_number(&events[ordered - 1], &events[ordered]) < 0)
        ordered++;
    if (ordered >= count)
        return;

    qsort(events, count, sizeof *events, by_number);
    process->event_count = 1;
    for (size_t i = 1; i < count; i++) {
        if (by_number(&events[i - 1], &events[i]) != 0)
            events[process->event_count++] = events[i];
        else
            note_problem(process, "it is damaged: two of its events have one number");
    }
}

static void keep_newest(struct process *process, size_t newest)
{
    struct event *events = process->events;
    size_t count = process->event_count;
    process->events_in_file = count;
    process->event_count = count < newest ? count : newest;
    memmove(events, events + count - process->event_count, process->event_count * sizeof *events);
    process->events = shrink(events, process->event_count * sizeof *events);
}

/* Reads the records and the newest events. The blocks of events are then squeezed out of `bytes`,
 * so that many full journals fit in memory together. */
static bool read_records(struct process *process, int file, size_t newest)
{
    size_t used = process->header.used, records = 0, blocks = 0;
    if ((process->bytes = array_for(process, used, 1)) == NULL)
        return false;
    size_t length = read_prefix(process, file, process->bytes, used);
    if (length < used)
        note_problem(process, "it is cut off after %zu of %zu bytes, so its figures may be too low",
                     length, used);

    size_t end = validate_records(process, length, &records, &blocks), kept = 0;
    process->records = array_for(process, records, sizeof *process->records);
    process->events = array_for(process, blocks * JOURNAL_EVENTS_PER_BLOCK, sizeof(struct event));
    if (process->records == NULL || process->events == NULL)
        return false;

    for (size_t at = sizeof process->header, size; at < end; at += size) {
        size = record_at(process, at)->size;
        if (record_at(process, at)->type == JOURNAL_EVENTS) {
            copy_events(process, at);
        } else {
            process->records[process->record_count++].ref = (journal_ref)at;
            memmove(process->bytes + kept, process->bytes + at, size);
            kept += size;
        }
    }
    process->bytes = shrink(process->bytes, kept);
    for (size_t i = 0, at = 0; i < process->record_count; i++) {
        process->records[i].record = record_at(process, at);
        at += record_at(process, at)->size;
    }
    order_events(process);
    keep_newest(process, newest);
    return true;
}

static bool list_arguments(struct process *process)
{
    const struct journal_command *command =
        process_next_record(process, &(size_t){0}, JOURNAL_COMMAND, sizeof *command);
    size_t most = 0;
    if (command != NULL)
        most = command->count < command->record.size ? command->count : command->record.size;
    process->folder = command != NULL ? command->strings : "";
    process->arguments = array_for(process, most, sizeof *process->arguments);
    if (command == NULL || process->arguments == NULL)
        return process->arguments != NULL;

    const char *string = command->strings, *end = (const char *)command + command->record.size;
    while (process->argument_count < most && (string += strlen(string) + 1) < end)
        process->arguments[process->argument_count++] = string;
    process->arguments_cut = command->cut != 0 || process->argument_count < command->count;
    return true;
}

static size_t count_of(const struct process *process, uint32_t type)
{
    size_t count = 0;
    for (size_t cursor = 0; process_next_record(process, &cursor, type, 0) != NULL;)
        count++;
    return count;
}

/* Reports a reference that leads nowhere as damage, unless a running process may have added or
 * finished the record since that part of the file was read. */
static void check_reference(struct process *process, journal_ref ref, const void *found)
{
    if (ref != 0 && found == NULL && ref < process->header.used &&
        process_record(process, ref, JOURNAL_UNFINISHED, 0) == NULL)
        note_damage(process, ref);
}

static bool list_modules_and_sites(struct process *process)
{
    process->modules = array_for(process, count_of(process, JOURNAL_MODULE), sizeof(void *));
    process->sites = array_for(process, count_of(process, JOURNAL_SITE), sizeof(struct site));
    if (process->modules == NULL || process->sites == NULL)
        return false;

    for (size_t i = 0; i < process->record_count; i++) {
        const struct journal_record *record = process->records[i].record;
        if (record->type == JOURNAL_MODULE) {
            struct journal_module *module = (struct journal_module *)record;
            if (module->build_id_length > sizeof module->build_id)
                module->build_id_length = sizeof module->build_id;
            process->modules[process->module_count++] = module;
        } else if (record->type == JOURNAL_SITE) {
            struct site *site = &process->sites[process->site_count++];
            site->record = (const struct journal_site *)record;
            site->module = process_module(process, site->record->module);
            site->script = process_text(process, site->record->script);
            check_reference(process, site->record->module, site->module);
            check_reference(process, site->record->script, site->script);
            site->script_path = site->script;

            const struct journal_full_site *full = (const struct journal_full_site *)record;
            if (record->size >= sizeof *full && full->label != 0)
                site->script = process_text(process, full->label);
        }
    }
    return true;
}

static int by_id(const void *left, const void *right)
{
    return order_of((*(const struct journal_task *const *)left)->id,
                    (*(const struct journal_task *const *)right)->id);
}

static void add_saturating(uint64_t *sum, uint64_t more)
{
    if (__builtin_add_overflow(*sum, more, sum))
        *sum = UINT64_MAX;
}

static bool list_tasks(struct process *process)
{
    /* array_for gives one spare entry, which link_events may need for unrecorded_others. */
    process->tasks = array_for(process, count_of(process, JOURNAL_TASK), sizeof(void *));
    if (process->tasks == NULL)
        return false;

    const struct journal_task *task;
    for (size_t cursor = 0; (task = process_next_record(process, &cursor, JOURNAL_TASK, 0));) {
        const struct journal_totals *totals = &task->totals;
        if (task->id == JOURNAL_OTHERS &&
            (totals->bytes | totals->allocations | totals->points | totals->collections) == 0)
            continue;
        process->tasks[process->task_count++] = task;
        add_saturating(&process->totals.bytes, totals->bytes);
        add_saturating(&process->totals.allocations, totals->allocations);
        add_saturating(&process->totals.points, totals->points);
        add_saturating(&process->totals.collections, totals->collections);
    }
    qsort(process->tasks, process->task_count, sizeof *process->tasks, by_id);
    return true;
}

/* Records lie in `bytes` in the file's order, and so do the sites. */
static int by_site_record(const void *record, const void *site)
{
    return order_of((uintptr_t)record, (uintptr_t)((const struct site *)site)->record);
}

/* Points each event at its site and its task. */
static void link_events(struct process *process)
{
    for (size_t i = 0; i < process->event_count; i++) {
        struct event *event = &process->events[i];
        const void *record = process_record(process, event->entry.site, JOURNAL_SITE, 0);
        if (record != NULL)
            event->site = bsearch(record, process->sites, process->site_count, sizeof(struct site),
                                  by_site_record);
        check_reference(process, event->entry.site, event->site);

        event->task = process_task(process, event->entry.task);
        if (event->task == NULL) {
            memmove(process->tasks + 1, process->tasks, process->task_count++ * sizeof(void *));
            event->task = process->tasks[0] = &unrecorded_others;
        }
    }
}

bool process_read(struct process *process, int file, size_t newest)
{
    *process = (struct process){0};
    struct stat status;
    if (fstat(file, &status) != 0 || !S_ISREG(status.st_mode))
        return note_problem(process, "it is not a regular file, so it is not a journal");
    if (!read_header(process, file))
        return false;
    if (status.st_size > JOURNAL_LIMIT)
        return note_problem(process, "it is damaged: no journal is larger than %d MiB",
                            JOURNAL_LIMIT >> 20);

    if (!read_records(process, file, newest) || !list_arguments(process) ||
        !list_modules_and_sites(process) || !list_tasks(process))
        return false;
    link_events(process);
    return true;
}

void process_free(struct process *process)
{
    free(process->arguments);
    free(process->tasks);
    free(process->sites);
    free(process->modules);
    free(process->events);
    free(process->records);
    free(process->bytes);
    *process = (struct process){0};
}
