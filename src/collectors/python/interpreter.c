#include "collectors/python/interpreter.h"

#include "collectors/collector.h"
#include "collectors/extension_calls.h"
#include "collectors/python/generations.h"
#include "collectors/python/script.h"
#include "collectors/python/thinning.h"
#include "collectors/python/verifier/verifier.h"
#include "core/thread.h"
#include "core/visit.h"
#include "evidence/poison.h"
#include "journal/writer.h"

#include <errno.h>

/* With points this close together, every container that is made is one. */
enum { SMALLEST_CONTAINER = 32 };

struct py_interpreter *python_main;
bool python_is_hunted;

bool python_runs_here(void)
{
    static THREAD_LOCAL bool noted;
    struct py_thread *thread = python.PyThreadState_GetUnchecked();

    if (!thread || !python.Py_IsInitialized())
        return false;
    if (python.PyThreadState_GetInterpreter(thread) == python_main)
        return true;
    if (!noted)
        journal_note("Python's subinterpreters are counted but not collected");
    noted = true;
    return false;
}

static struct place locate(const void *caller)
{
    struct place place = {0};

    if (!sites_wanted() && !verifying())
        return place;
    place.native = caller ? caller : extension_frame();
    extension_call_locate(&place);
    if (python_layout) {
        uncounted_begin();
        python_script_locate(&place);
        uncounted_end();
    }
    return place;
}

struct collection {
    const struct place *place;
    bool is_crowded;
};

static bool is_verified(void)
{
    return python_is_verified() && python_generations;
}

static bool collect(void *data)
{
    const struct collection *collection = data;

    /* One that stops at a fault still counts, so that a plan has its site. */
    if (is_verified() && !python_verify_tracking(collection->place))
        return true;
    return python_collect(collection->is_crowded);
}

static void collect_here(const void *caller)
{
    static uint64_t last_clock; /* 0 unless the last visit collected */
    struct place place = locate(caller);
    struct visit visit;
    bool admitted = visit_admit(&visit, &place);

    python_thinning_count(&visit);
    python_count_live(visit.event.clock);
    if (is_verified()) {
        uncounted_begin();
        python_verify_counts(&place, visit.event.clock, admitted);
        uncounted_end();
    }
    if (!admitted) {
        last_clock = 0;
        return;
    }

    bool crowded =
        last_clock && (visit.event.clock - last_clock) / SMALLEST_CONTAINER <= visit.event.crossed;

    last_clock = visit.event.clock;
    collector_run(&visit, collect, &(struct collection){&place, crowded});
}

void python_visit(const void *caller)
{
    if (visit_is_due() && python_runs_here() && python_may_collect() && !python.PyErr_Occurred()) {
        int saved_errno = errno;

        collect_here(caller);
        errno = saved_errno;
    }
}
