#include "collectors/python/places.h"

#include "collectors/python/generations.h"
#include "collectors/python/interpreter.h"
#include "collectors/python/refusals.h"
#include "collectors/python/tripwire.h"
#include "core/thread.h"
#include "platform/elf/hook.h"

/* How much 3.11 may allocate, with a collection due, before it gets a pending call. Any sooner, and
 * the garbage would be gone before the native calls that it could have tripped. */
enum { PATIENCE_BYTES = 1024 };

static const struct thread *main_thread;
static bool has_tripwire;

/* The GIL guards it. In a free-threaded build, only the main thread uses it. */
static bool call_is_pending;

static void on_signal_check(struct call *call)
{
    python_visit(call->caller);
}

/* Each of these checks for signals before it does anything else. */
static struct hook signal_checks[] = {
    {.name = "PyErr_CheckSignals", .on_entry = on_signal_check},
    {.name = "PyObject_Repr", .on_entry = on_signal_check},
    {.name = "PyObject_Str", .on_entry = on_signal_check},
};

static bool collects_on_any_thread(void)
{
    return python_has_generations() && !python_layout->collects_in_requests;
}

void python_places_attach(const struct module *home)
{
    if (collects_on_any_thread())
        hooks_resolve(signal_checks, COUNT_OF(signal_checks), home);
}

void python_places_adopt(const struct module *extension)
{
    if (collects_on_any_thread())
        hooks_apply(signal_checks, COUNT_OF(signal_checks), extension);
}

void python_places_restart(void)
{
    main_thread = &this_thread;
    call_is_pending = false;
}

void python_places_open(void)
{
    has_tripwire = python_generations && python_layout->collects_in_requests;
    if (has_tripwire)
        python_tripwire_start();
}

static int on_pending_call(void *unused)
{
    (void)unused;
    call_is_pending = false;
    python_visit(NULL);
    return 0;
}

static void ask_for_pending_call(void)
{
    /* With no script running, this may be the loop in which 3.15 allocates and runs pending calls
     * until none is left, before it finalizes. */
    if (!python.PyEval_GetGlobals())
        return;

    int refused = collects_on_any_thread() && python._PyEval_AddPendingCall
                      ? python._PyEval_AddPendingCall(python.PyInterpreterState_Main(),
                                                      on_pending_call, NULL, false)
                      : python.Py_AddPendingCall(on_pending_call, NULL);

    call_is_pending = !refused;
}

static bool patience_is_spent(size_t size)
{
    static unsigned trips;
    static size_t waited;

    waited = trips == python_trips ? waited + size : 0;
    trips = python_trips;
    if (waited < PATIENCE_BYTES)
        return false;
    waited = 0;
    return true;
}

void python_places_seek(size_t size, bool new_object)
{
    bool call_can_run = collects_on_any_thread() || &this_thread == main_thread;

    if (!(has_tripwire || call_can_run) || !python_runs_here() || !python_may_collect())
        return;
    if (has_tripwire && new_object && python_refusals_pass_over())
        return;
    if (call_can_run && !call_is_pending && (!has_tripwire || patience_is_spent(size)))
        ask_for_pending_call();
    if (has_tripwire && new_object)
        python_tripwire_set();
}
