/* CPython, in the executable, linked or loaded later, through any number of initializations. */
#include "collectors/collector.h"
#include "collectors/python/interpreter.h"
#include "collectors/python/layout.h"
#include "collectors/python/places.h"
#include "collectors/python/requests.h"
#include "collectors/python/script.h"
#include "collectors/python/verifier/verifier.h"
#include "core/thread.h"
#include "journal/variables.h"
#include "journal/writer.h"
#include "platform/elf/hook.h"
#include "platform/process.h"

static uintptr_t home_start;
static bool alive; /* from the main interpreter's birth to the end of Py_Finalize */

static void end_life(void)
{
    python_requests_leave();
    python_script_forget();
    alive = false;
}

static void begin_life(bool untouched)
{
    alive = true;
    python_main = python.PyInterpreterState_Main();
    python_places_restart();
    python_requests_join(untouched);
    python.Py_AtExit(end_life);
}

/* CPython makes the GIL's mutex after it has chosen its allocators, by PYTHONMALLOC or -X dev, and
 * before it makes the first object. No public function is called in between. */
static void on_new_mutex(struct call *call)
{
    (void)call;
    if (!alive && python.PyInterpreterState_Main()) {
        uncounted_begin();
        begin_life(true);
        uncounted_end();
    }
}

static struct hook new_mutex = {.name = "pthread_mutex_init", .on_entry = on_new_mutex};

static bool lives_in(const struct module *module)
{
    return module_symbol(module, "Py_IsInitialized") != NULL;
}

static bool refuse(const char *what, const char *name)
{
    journal_note_naming("this Python is an unknown version and is not stressed: it ", what, name);
    return false;
}

static bool attach(const struct module *home)
{
    const char *missing = python_bind(home);

    if (missing)
        return refuse("has no ", missing);
    hooks_resolve(&new_mutex, 1, NULL);
    if (hooks_apply(&new_mutex, 1, home) == 0)
        return refuse("does not import ", new_mutex.name);

    home_start = home->start;
    python_is_hunted = environment_value(process_environment(), HUNTING_VARIABLE) != NULL;
    python_layout_choose(home);
    if (python_is_verified())
        python_verifier_attach();
    if (!python_has_generations())
        collector_offer_kinds(KIND_BIT(KIND_MAJOR));
    python_places_attach(home);
    if (python.PyInterpreterState_Main())
        begin_life(false);
    return true;
}

/* Much of an extension's code may lie in a library that has no PyInit function of its own. */
static bool adopt(const struct module *module)
{
    if (module->start == home_start ||
        !(module_imports_prefix(module, "Py") || module_exports_prefix(module, "PyModExport_")))
        return false;
    python_places_adopt(module);
    python_requests_expect_extension();
    return true;
}

const struct collector python_collector = {
    .lives_in = lives_in,
    .kinds = KIND_BIT(KIND_MAJOR) | KIND_BIT(KIND_MINOR),
    .attach = attach,
    .adopt = adopt,
    .forked = python_places_restart,
    .finish = python_verifier_finish,
    .before_raw_exit = python_verifier_finish,
};
