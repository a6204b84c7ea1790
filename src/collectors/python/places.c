#include "collectors/python/places.h"

#include "collectors/extension_calls.h"
#include "collectors/python/container_hook.h"
#include "collectors/python/generations.h"
#include "collectors/python/interpreter.h"
#include "collectors/python/script.h"
#include "collectors/python/thinning.h"
#include "collectors/python/verifier/verifier.h"
#include "core/patterns.h"
#include "core/thread.h"

/* How much 3.11 may allocate, with a collection due, before it gets a pending call. Any sooner, and
 * the garbage would be gone before the native calls in which its finalizers could do harm. */
enum { PATIENCE_BYTES = 1024 };

static const struct thread *main_thread;
static bool has_container_hook;

/* The GIL guards it. In a free-threaded build, only the main thread uses it. */
static bool call_is_pending;

static struct module home;

static bool collects_on_any_thread(void)
{
    return python_has_generations() && !python_layout->collects_in_requests;
}

static void on_call(struct call *call)
{
    extension_call_enter(call);
}

static void on_signal_check(struct call *call)
{
    extension_call_enter(call);
    if (visit_is_due() && python_runs_here() && !python_thinning_skips())
        python_visit(call->caller);
}

/* Each of these checks for signals before it does anything else. */
static bool choose_signal_check(struct hook *hook)
{
    hook->on_entry = on_signal_check;
    return collects_on_any_thread() &&
           patterns_match_file("PyErr_CheckSignals,PyObject_Repr,PyObject_Str", hook->name, "");
}

/* Extensions put these in the slots of their types, where CPython compares them by address. */
static const char slot_functions[] =
    "PyObject_Generic*,PyType_Generic*,Py*NotImplemented,_Py*NotImplemented,PyObject_SelfIter,"
    "PyVectorcall_Call,PyObject_Free,PyObject_GC_Del,PyMem_*";

static bool choose_any(struct hook *hook)
{
    if (choose_signal_check(hook))
        return true;
    hook->on_entry = on_call;
    hook->reach = patterns_match_file(slot_functions, hook->name, "") ? REACH_CALLS : REACH_IMPORTS;
    if (python_is_verified())
        python_verifier_choose(hook);
    return (sites_wanted() || verifying()) && patterns_match_file("Py*,_Py*", hook->name, "");
}

void python_places_attach(const struct module *runtime)
{
    home = *runtime;
}

void python_places_adopt(const struct module *extension)
{
    /* Test runners call the standard library's extensions all the time. */
    bool is_followed = !python_is_standard(extension) ||
                       (options.focus.text &&
                        patterns_match_file(options.focus.text, extension->name, extension->path));

    extension_calls_hook(extension, is_followed, &home,
                         is_followed ? choose_any : choose_signal_check);
}

void python_places_restart(void)
{
    main_thread = &this_thread;
    call_is_pending = false;
}

void python_places_open(void)
{
    has_container_hook = python_generations && python_layout->collects_in_requests;
    if (has_container_hook)
        python_container_hook_start();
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
    static unsigned calls;
    static size_t waited;

    waited = calls == python_container_hook_calls ? waited + size : 0;
    calls = python_container_hook_calls;
    if (waited < PATIENCE_BYTES)
        return false;
    waited = 0;
    return true;
}

void python_places_seek(size_t size, bool new_object)
{
    bool call_can_run = collects_on_any_thread() || &this_thread == main_thread;

    if (!has_container_hook && (!call_can_run || call_is_pending))
        return;
    if (!python_runs_here() || python_thinning_skips() || !python_may_collect())
        return;
    if (call_can_run && !call_is_pending && (!has_container_hook || patience_is_spent(size)))
        ask_for_pending_call();
    if (has_container_hook && new_object)
        python_container_hook_arm();
}
