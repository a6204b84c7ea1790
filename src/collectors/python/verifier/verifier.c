#include "collectors/python/verifier/verifier.h"

#include "collectors/collector.h"
#include "collectors/python/interpreter.h"
#include "collectors/python/script.h"

#include <string.h>

static void locate(struct place *place)
{
    if (python.PyGILState_GetThisThreadState() == python.PyThreadState_GetUnchecked() &&
        python_is_main() && python.Py_IsInitialized())
        python_script_glance(place);
}

void python_verifier_attach(void)
{
    static const struct verifier verifier = {locate, python_explain, python_name_block};

    python_quarantine_prepare_traps();
    verifier_attach(&verifier);
}

void python_verifier_choose(struct hook *hook)
{
    if (strcmp(hook->name, "PyObject_GC_Track") == 0)
        hook->on_entry = python_on_track;
    else if (strcmp(hook->name, "_Py_Dealloc") == 0)
        hook->on_entry = python_on_release;
    else if (verifying_fully())
        python_wrappers_choose(hook);
}

void python_verify_counts(const struct place *place, uint64_t clock, bool will_collect)
{
    static bool is_pass;

    if (place->call_has_returned)
        python_census_request(false);
    /* A census needs no collection, so a hunt's passes would only repeat those of its survey. */
    is_pass |= will_collect && python_is_hunted && options.sites.text && !verifying_fully();
    if (!is_pass)
        python_census_if_due(clock);
}

bool python_verify_tracking(const struct place *place)
{
    /* Only an extension's tp_dealloc can be at fault, and it is on the stack while that shows. */
    bool is_in_call = extension_holds(place->native) || (place->call && !place->call_has_returned);

    return !is_in_call ||
           !python_find_untracking_faults(collector_kind == KIND_MAJOR ? PY_GENERATIONS : PY_OLD);
}

void python_verifier_finish(void)
{
    if (!python_is_verified())
        return;
    python_census_finish();
    python_quarantine_check(FOUND_AT_EXIT);
}
