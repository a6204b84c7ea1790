#include "collectors/python/interpreter.h"

#include "collectors/collector.h"
#include "collectors/python/generations.h"
#include "collectors/python/script.h"
#include "core/thread.h"
#include "core/visit.h"
#include "journal/writer.h"

#include <errno.h>

/* With points this close together, every container that is made is one. */
enum { SMALLEST_CONTAINER = 32 };

/* After this many refusals in a row, a site is visited from one request in so many. */
enum { REFUSALS_IN_A_ROW = 64, FUTILE_STRIDE = 31 };

static struct {
    uintptr_t mark;
    unsigned count, passed_over;
} refusals;

bool python_runs_here(void)
{
    static THREAD_LOCAL bool noted;
    struct py_thread *thread = python.PyThreadState_GetUnchecked();

    if (!thread || !python.Py_IsInitialized())
        return false;
    if (python.PyThreadState_GetInterpreter(thread) == python.PyInterpreterState_Main())
        return true;
    if (!noted)
        journal_note("Python's subinterpreters are counted but not collected");
    noted = true;
    return false;
}

static struct place locate(const void *caller)
{
    struct place place = {0};

    if (!sites_wanted())
        return place;
    place.native = caller ? caller : extension_frame();
    if (python_layout) {
        uncounted_begin();
        python_script_locate(&place);
        uncounted_end();
    }
    return place;
}

static void count_refusals(const struct place *place, bool admitted)
{
    uintptr_t mark = python_script_mark(place->native);

    if (mark == 0)
        return;
    refusals.count = admitted || mark != refusals.mark ? 0 : refusals.count + 1;
    refusals.mark = mark;
}

bool python_visit_is_futile(void)
{
    return refusals.count >= REFUSALS_IN_A_ROW && ++refusals.passed_over % FUTILE_STRIDE != 0 &&
           python_script_is_at(refusals.mark);
}

static void collect_here(const void *caller)
{
    static uint64_t last_clock; /* 0 unless the last visit collected */
    struct place place = locate(caller);
    struct visit visit;
    bool admitted = visit_admit(&visit, &place);

    if (sites_wanted() && python_generations && python_layout->collects_in_requests)
        count_refusals(&place, admitted);
    if (!admitted) {
        last_clock = 0;
        return;
    }

    bool crowded =
        last_clock && (visit.event.clock - last_clock) / SMALLEST_CONTAINER <= visit.event.crossed;

    last_clock = visit.event.clock;
    collection_begin(&visit);
    if (python_collect(crowded))
        collection_end(&visit);
    else
        collection_cancel(&visit);
}

void python_visit(const void *caller)
{
    if (visit_is_due() && python_runs_here() && python_may_collect() && !python.PyErr_Occurred()) {
        int saved_errno = errno;

        collect_here(caller);
        errno = saved_errno;
    }
}
