/* The collector for R: finds it, waits until it has booted, and adopts its packages. */
#include "collectors/collector.h"
#include "collectors/r/allocation.h"
#include "collectors/r/collection.h"
#include "collectors/r/console.h"
#include "collectors/r/package_calls.h"
#include "collectors/r/script.h"
#include "collectors/r/verifier.h"
#include "core/thread.h"
#include "journal/writer.h"
#include "platform/elf/hook.h"

#include <string.h>

/* The libraries of R's base packages and modules. They are stressed, but as a part of R. */
static const char own_libraries[][16] = {
    "R_X11.so",   "R_de.so",     "cairo.so",  "grDevices.so", "graphics.so",
    "grid.so",    "internet.so", "lapack.so", "methods.so",   "parallel.so",
    "splines.so", "stats.so",    "tcltk.so",  "tools.so",     "utils.so",
};

static struct hook boot_hook;

static void boot(void)
{
    boot_hook.original();
    uncounted_begin();
    r_check_version();
    if (r.layout_known) {
        r_script_prepare();
        r_console_follow();
    }
    r_collection_prepare();
    uncounted_end();
    r_allocation_start_collecting();
}

static bool lives_in(const struct module *module)
{
    return module_symbol(module, "setup_Rmainloop") != NULL;
}

static bool attach(const struct module *home)
{
    if (!r_bind(home))
        return false;
    boot_hook = (struct hook){.name = "setup_Rmainloop", .replacement = boot};
    if (!r_collection_attach() || !r_allocation_attach() || !r_hook_itself(&boot_hook, 1)) {
        journal_note("R's calls to itself cannot be hooked, as when it was built without "
                     "--enable-R-shlib");
        return false;
    }
    /* A host in another language boots R through dlsym. */
    hooks_publish(&boot_hook, 1, home);
    return true;
}

static bool is_part_of_r(const struct module *module)
{
    for (size_t i = 0; i < COUNT_OF(own_libraries); i++)
        if (strcmp(module->name, own_libraries[i]) == 0)
            return true;
    return module->path[0] == '\0';
}

static bool adopt(const struct module *module)
{
    if (module->start == r.home.start ||
        !(module_imports_prefix(module, "Rf_") || module_imports_prefix(module, "R_")))
        return false;
    hooks_apply(&boot_hook, 1, module);
    r_allocation_hook(module);
    package_calls_hook(module, !is_part_of_r(module));
    if (is_part_of_r(module))
        return false;
    r_verifier_adopt(module);
    return true;
}

static void finish(void)
{
    r_quarantine_check(FOUND_AT_EXIT);
}

const struct collector r_collector = {
    .lives_in = lives_in,
    .kinds = KIND_BIT(KIND_MAJOR) | KIND_BIT(KIND_MINOR),
    .attach = attach,
    .adopt = adopt,
    .finish = finish,
};
