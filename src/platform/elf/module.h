/* The executable and the libraries of this process, and the symbols that they define.
 *
 * This reads the loader's tables itself, because dlsym allocates and erases the program's pending
 * dlerror. Nothing here allocates or changes errno. */
#ifndef GCSTRESS_PLATFORM_ELF_MODULE_H
#define GCSTRESS_PLATFORM_ELF_MODULE_H

#include <link.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Valid for as long as the module stays loaded. May be copied. */
struct module {
    uintptr_t bias;       /* an address in memory less the same address in the file */
    uintptr_t start, end; /* of all its segments */
    const char *path;     /* as the loader opened it; empty for the executable */
    const char *name;     /* the file's name, without folders */
    const ElfW(Dyn) *dynamic;
};

/* Finds the module that holds an address. Takes no lock, so it is safe anywhere. */
bool module_at(const void *address, struct module *module);

static inline bool module_holds(const struct module *module, const void *address)
{
    return (uintptr_t)address - module->start < module->end - module->start;
}

/* The library itself. */
const struct module *module_self(void);

/* Calls `visit` for each relocated module in load order, until it returns true. Takes the
 * loader's lock, so it is for start-up and for a module's arrival, not for each allocation. */
bool modules_find(bool (*visit)(const struct module *module, void *data), void *data);

/* Runs `work` with the loader's lock held, so that no module comes or goes meanwhile.
 * `unloads` counts the modules that have ever gone, and `count` those there now, relocated or not.
 */
void modules_hold(void (*work)(uint64_t unloads, size_t count));

/* The function or variable that this module defines under a name, or NULL. */
void *module_symbol(const struct module *module, const char *name);

/* The first definition in any module, or in any that was loaded after the library. Both take the
 * loader's lock. */
void *symbol_first(const char *name);
void *symbol_next(const char *name);

/* Whether the module defines, or imports, a symbol whose name starts with `prefix`. */
bool module_exports_prefix(const struct module *module, const char *prefix);
bool module_imports_prefix(const struct module *module, const char *prefix);

/* Fills in the address of each named symbol, and returns the first name that is missing, or NULL.
 *
 *     static struct { size_t (*rb_gc_count)(void); } ruby;
 *     static const struct binding needed[] = {BINDING(ruby, rb_gc_count)}; */
struct binding {
    const char *name;
    void *pointer; /* to the pointer that receives the address */
};
// clang-format off
#define BINDING(table, symbol) {#symbol, &(table).symbol}
// clang-format on
const char *module_bind(const struct module *module, const struct binding *bindings, size_t count);

/* The module's program headers. */
const ElfW(Phdr) *module_segments(const struct module *module, size_t *count);

/* The GNU build id and its length, or NULL. */
const unsigned char *module_build_id(const struct module *module, size_t *length);

#endif
