/* Chrome's trace event format, as Perfetto and Chrome's DevTools read it. */
#include "cli/report/formats.h"

#include "cli/base/json.h"
#include "cli/base/memory.h"
#include "cli/base/quote.h"
#include "cli/read/labels.h"

#include <stdlib.h>

/* Linux gives no pid or thread id from here on. */
enum { ID_LIMIT = 1 << 22 };

struct trace {
    struct json_stream stream;
    uint64_t origin_ns;
    bool *taken; /* for each id below ID_LIMIT */
    int next_invented_id;
};

/* What the events of one process refer to. */
struct tracks {
    const struct process *process;
    int pid;
    int *tids;      /* for each task */
    json_t **sites; /* a label for each site */
};

/* Returns `id` if no track has it yet, and otherwise a new one. A viewer would merge two tracks
 * with the same id, which happens after an exec or when the kernel reuses one. A task has no id. */
static int unique_id(struct trace *trace, int id)
{
    if (id <= 0 || id >= ID_LIMIT || trace->taken[id])
        return trace->next_invented_id++;
    trace->taken[id] = true;
    return id;
}

static double microseconds(uint64_t nanoseconds)
{
    return (double)nanoseconds / 1e3;
}

static json_t *trace_event(const char *phase, const char *name, int pid, int tid, double time,
                           json_t *arguments)
{
    return checked(json_pack("{ss ss ss si si sf so}", "ph", phase, "name", name, "cat",
                             phase[0] == 'M' ? "__metadata" : "gcstress", "pid", pid, "tid", tid,
                             "ts", time, "args", arguments));
}

static void put_name(struct trace *trace, const char *what, int pid, int tid, const char *name)
{
    json_t *arguments = json_pack("{so}", "name", json_text(name));
    json_stream_add(&trace->stream, trace_event("M", what, pid, tid, 0, arguments));
}

static void put_clock(struct trace *trace, int pid, uint64_t time_ns, uint64_t clock)
{
    double time = microseconds(elapsed_ns(trace->origin_ns, time_ns));
    json_t *arguments = json_pack("{so}", "bytes", json_count(clock));
    json_stream_add(&trace->stream, trace_event("C", "clock", pid, pid, time, arguments));
}

static void name_tracks(struct trace *trace, struct tracks *tracks)
{
    const struct process *process = tracks->process;
    put_name(trace, "process_name", tracks->pid, tracks->pid, process_name(process));
    bool main_named = false;
    for (size_t i = 0; i < process->task_count; i++) {
        const struct journal_task *task = process->tasks[i];
        int tid = task->flags & JOURNAL_TASK_THREAD ? task->tid : 0;
        bool is_main = tid == process->header.pid && !main_named;
        main_named |= is_main;
        tracks->tids[i] = is_main ? tracks->pid : unique_id(trace, tid);
        put_name(trace, "thread_name", tracks->pid, tracks->tids[i], task->name);
    }
}

static json_t *label_of(struct tracks *tracks, const struct site *site)
{
    if (site == NULL)
        return json_null();
    json_t **label = &tracks->sites[site - tracks->process->sites];
    if (*label == NULL) {
        char *text = site_label(site);
        *label = json_text(text);
        free(text);
    }
    return *label;
}

/* A collection that never returned lasts until `end_ns`. */
static void put_collection(struct trace *trace, struct tracks *tracks, const struct event *event,
                           uint64_t end_ns)
{
    const struct journal_event *entry = &event->entry;
    json_t *arguments =
        checked(json_pack("{so so sO}", "number", json_count(entry->number), "clock",
                          json_count(entry->clock), "site", label_of(tracks, event->site)));
    uint64_t duration_ns = entry->duration_ns;
    if (duration_ns == JOURNAL_RUNNING) {
        duration_ns = elapsed_ns(entry->started_ns, end_ns);
        json_object_set_new(arguments, "unfinished", json_true());
    }
    int tid = tracks->tids[process_task_index(tracks->process, event->task->id)];
    double time = microseconds(elapsed_ns(trace->origin_ns, entry->started_ns));
    json_t *slice = trace_event("X", "collection", tracks->pid, tid, time, arguments);
    json_object_set_new(slice, "dur", json_real(microseconds(duration_ns)));
    json_stream_add(&trace->stream, slice);
}

/* The last moment that the journal knows of. */
static uint64_t end_of(const struct process *process)
{
    uint64_t end_ns = process->header.started_ns;
    for (size_t i = 0; i < process->event_count; i++) {
        const struct journal_event *entry = &process->events[i].entry;
        uint64_t duration_ns = entry->duration_ns != JOURNAL_RUNNING ? entry->duration_ns : 0;
        if (entry->started_ns + duration_ns >= end_ns)
            end_ns = entry->started_ns + duration_ns + 1;
    }
    return end_ns;
}

static void put_process(struct trace *trace, const struct process *process, int pid)
{
    struct tracks tracks = {process, pid, allocate(process->task_count, sizeof(int)),
                            allocate(process->site_count, sizeof(json_t *))};
    name_tracks(trace, &tracks);

    uint64_t end_ns = end_of(process), clock = 0;
    put_clock(trace, pid, process->header.started_ns, clock);
    for (size_t i = 0; i < process->event_count; i++) {
        const struct event *event = &process->events[i];
        put_collection(trace, &tracks, event, end_ns);
        /* Threads may begin their collections out of order, but the clock never goes back. */
        clock = event->entry.clock > clock ? event->entry.clock : clock;
        put_clock(trace, pid, event->entry.started_ns, clock);
    }
    if (process->totals.bytes > clock)
        put_clock(trace, pid, end_ns, process->totals.bytes);

    for (size_t i = 0; i < process->site_count; i++)
        json_decref(tracks.sites[i]);
    free(tracks.sites);
    free(tracks.tids);
}

void write_trace(FILE *out, const struct tree *tree)
{
    struct trace trace = {
        .stream.out = out,
        .origin_ns = tree->members[0].process.header.started_ns,
        .taken = allocate(ID_LIMIT, sizeof(bool)),
        .next_invented_id = ID_LIMIT,
    };
    /* This goes backwards, so that the last program to run under a pid keeps that pid. */
    int *pids = allocate(tree->count, sizeof *pids);
    for (size_t i = tree->count; i-- > 0;)
        pids[i] = unique_id(&trace, tree->members[i].process.header.pid);

    json_stream_open(&trace.stream, json_pack("{ss}", "displayTimeUnit", "ns"), "traceEvents");
    for (size_t i = 0; i < tree->count; i++)
        put_process(&trace, &tree->members[i].process, pids[i]);
    json_stream_close(&trace.stream);
    fputc('\n', out);
    free(pids);
    free(trace.taken);
}
