/* The Boehm-Demers-Weiser collector, as a shared library. A full collection runs on entry to one
 * of its allocation functions, where libgc might have started one itself. */
#include "collectors/boehm/boehm.h"
#include "collectors/collector.h"
#include "evidence/poison.h"
#include "journal/writer.h"

static bool lives_in(const struct module *module)
{
    return module_symbol(module, "GC_gcollect") && module_symbol(module, "GC_malloc");
}

static bool attach(const struct module *libgc)
{
    if (!libgc->path[0]) {
        journal_note("libgc is linked into the executable, whose calls to it cannot be seen");
        return false;
    }
    if (boehm_bind(libgc) || !module_symbol(libgc, "GC_malloc_kind")) {
        journal_note("this version of libgc is unknown, so it is not stressed");
        return false;
    }
    /* It looks up an allocator, which the next step replaces. */
    if (poisoning)
        boehm_verifier_attach(libgc);
    allocators_attach(libgc);
    counters_attach(libgc);
    if (poisoning)
        dead_objects_attach(libgc);
    return true;
}

static bool adopt(const struct module *module)
{
    if (lives_in(module))
        return false;
    dead_objects_adopt(module);

    bool allocates = allocators_adopt(module);

    /* Guile is no extension, and reads the counters for its own use. */
    if (module_symbol(module, "scm_init_guile"))
        return false;
    counters_adopt(module);
    return allocates || (module->path[0] && module_imports_prefix(module, "scm_"));
}

const struct collector boehm_collector = {
    .lives_in = lives_in,
    .kinds = KIND_BIT(KIND_MAJOR),
    .attach = attach,
    .adopt = adopt,
    .finish = dead_objects_check,
};
