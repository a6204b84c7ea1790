#include "cli/report/formats.h"

#include "cli/base/json.h"
#include "cli/base/memory.h"
#include "cli/base/quote.h"
#include "cli/heap/heap.h"
#include "cli/hunt/diagnose/proofs.h"
#include "cli/read/labels.h"
#include "cli/read/symbols.h"

#include <stdlib.h>
#include <string.h>

enum { REPORT_FORMAT = 1 };

static const char *const state_names[] = {
    [PROCESS_EXITED] = "exited",
    [PROCESS_REPLACED] = "replaced",
    [PROCESS_RUNNING] = "running",
    [PROCESS_STOPPED_SHORT] = "stopped-short",
};

static void set(json_t *object, const char *key, json_t *value)
{
    json_object_set_new_nocheck(checked(object), key, checked(value));
}

/* `string` may be NULL. */
static json_t *text_and_free(char *string)
{
    json_t *text = json_text(string);
    free(string);
    return text;
}

static json_t *texts(const char *const *strings, size_t count)
{
    json_t *array = checked(json_array());
    for (size_t i = 0; i < count; i++)
        json_array_append_new(array, json_text(strings[i]));
    return array;
}

static json_t *notes_of(const struct process *process)
{
    json_t *array = checked(json_array());
    char *notes = copy_of(process->header.notes);
    for (char *rest = notes, *note; (note = strtok_r(rest, "\n", &rest)) != NULL;)
        json_array_append_new(array, json_text(note));
    free(notes);
    return array;
}

static void set_totals(json_t *object, const struct journal_totals *totals)
{
    set(object, "bytes", json_count(totals->bytes));
    set(object, "allocations", json_count(totals->allocations));
    set(object, "points", json_count(totals->points));
    set(object, "collections", json_count(totals->collections));
}

static json_t *threads_of(const struct process *process)
{
    json_t *array = checked(json_array());
    for (size_t i = 0; i < process->task_count; i++) {
        const struct journal_task *task = process->tasks[i];
        json_t *object = json_object();
        set(object, "id", json_count(task->id));
        set(object, "name", json_text(task->name));
        set(object, "tid",
            task->flags & JOURNAL_TASK_THREAD ? json_integer(task->tid) : json_null());
        set_totals(object, &task->totals);
        json_array_append_new(array, object);
    }
    return array;
}

static json_t *site_id(const struct site *site)
{
    return text_and_free(site != NULL ? formatted(SITE_ID, site->record->id) : NULL);
}

static json_t *site_object(const struct site *site)
{
    const struct journal_site *record = site->record;
    const struct frame *frame = site_frame_at(site->module, record->address);
    bool native = site->module != NULL;
    json_t *object = json_object();
    set(object, "id", site_id(site));
    set(object, "script", text_and_free(script_place(site)));
    set(object, "native",
        text_and_free(native ? native_label(site->module, record->address) : NULL));
    set(object, "module", json_text(native ? site->module->path : NULL));
    set(object, "address", native ? json_count(record->address) : json_null());
    set(object, "function", json_text(frame->function));
    set(object, "file", json_text(frame->file));
    set(object, "line", frame->file != NULL ? json_integer(frame->line) : json_null());
    set(object, "loading", json_boolean(record->flags & JOURNAL_SITE_LOADING));
    set(object, "visits", json_count(record->visits));
    set(object, "collections", json_count(record->collections));
    return object;
}

static json_t *sites_of(const struct process *process)
{
    json_t *array = checked(json_array());
    for (size_t i = 0; i < process->site_count; i++)
        json_array_append_new(array, site_object(&process->sites[i]));
    return array;
}

static json_t *tests_of(const struct process *process)
{
    json_t *array = checked(json_array());
    size_t count;
    struct test_summary *tests = summarise_tests(process, &count);
    for (size_t i = 0; i < count; i++) {
        json_t *object = json_object();
        set(object, "name", json_text(tests[i].record->name));
        set(object, "state", json_string(tests[i].state));
        set(object, "message", json_text(process_text(process, tests[i].record->message)));
        set(object, "visits", json_count(tests[i].visits));
        set(object, "collections", json_count(tests[i].collections));
        json_array_append_new(array, object);
    }
    free(tests);
    return array;
}

static json_t *event_object(const struct event *event, uint64_t origin_ns)
{
    const struct journal_event *entry = &event->entry;
    json_t *object = json_object();
    set(object, "number", json_count(entry->number));
    set(object, "clock", json_count(entry->clock));
    set(object, "crossed", json_count(entry->crossed));
    set(object, "time_ns", json_count(elapsed_ns(origin_ns, entry->started_ns)));
    set(object, "duration_ns",
        entry->duration_ns != JOURNAL_RUNNING ? json_count(entry->duration_ns) : json_null());
    set(object, "thread", json_count(event->task->id));
    set(object, "site", site_id(event->site));
    return object;
}

static json_t *process_object(const struct member *member, uint64_t origin_ns)
{
    const struct process *process = &member->process;
    const struct journal_header *header = &process->header;
    json_t *object = json_object();
    set(object, "pid", json_integer(header->pid));
    set(object, "parent", json_integer(header->parent));
    set(object, "command", texts(process->arguments, process->argument_count));
    set(object, "command_cut", json_boolean(process->arguments_cut));
    set(object, "executable", json_text(process_executable(process)));
    set(object, "folder", json_text(process->folder));
    set(object, "forked", json_boolean(header->flags & JOURNAL_FORKED));
    set(object, "state", json_string(state_names[member->state]));
    set(object, "exit_status",
        member->state == PROCESS_EXITED ? json_integer(header->exit_status) : json_null());
    set(object, "time_ns", json_count(elapsed_ns(origin_ns, header->started_ns)));
    set(object, "allocator", json_text(header->allocator));
    set(object, "collector", json_text(header->collector));
    set(object, "kind", json_text(kind_of(process)));
    set(object, "factor", json_count(header->factor));
    set_totals(object, &process->totals);
    set(object, "notes", notes_of(process));
    set(object, "journal", json_text(member->path));
    set(object, "events_dropped", json_count(events_dropped(process)));
    set(object, "records_dropped", json_count(header->records_lost));
    set(object, "threads", threads_of(process));
    set(object, "sites", sites_of(process));
    set(object, "tests", tests_of(process));
    heap_add_json(object, process);
    set(object, "diagnoses", diagnoses_json(process));
    return object;
}

void write_json(FILE *out, const struct tree *tree)
{
    struct json_stream stream = {.out = out};
    json_t *head = json_object();
    set(head, "format", json_integer(REPORT_FORMAT));
    set(head, "problems", texts((const char *const *)tree->problems, tree->problem_count));
    json_stream_open(&stream, head, "processes");

    uint64_t origin_ns = tree->members[0].process.header.started_ns;
    for (size_t i = 0; i < tree->count; i++) {
        const struct process *process = &tree->members[i].process;
        json_stream_open(&stream, process_object(&tree->members[i], origin_ns), "events");
        for (size_t event = 0; event < process->event_count; event++)
            json_stream_add(&stream, event_object(&process->events[event], origin_ns));
        json_stream_close(&stream);
    }
    json_stream_close(&stream);
    fputc('\n', out);
}
