#include "platform/elf/hook.h"

#include "platform/compiler.h"
#include "platform/elf/dynamic.h"
#include "platform/pages.h"

#include <gnu/libc-version.h>
#include <sys/mman.h>

/* The library is linked with -z now and -z relro, so each slot is read-only by now. */
static void rebind(const struct module *libc, void **slot, void *function)
{
    __typeof__(mprotect) *protect = (__typeof__(mprotect) *)module_symbol(libc, "mprotect");
    void *page = (void *)page_start((uintptr_t)slot);

    if (protect(page, page_size(), PROT_READ | PROT_WRITE) != 0)
        return;
    *slot = function;
    protect(page, page_size(), PROT_READ);
}

static void bind_table(const struct module *libc, const struct dynamic *own,
                       struct relocations table)
{
    for (const ElfW(Rela) *entry = table.entries; entry < table.entries + table.count; entry++) {
        const ElfW(Sym) *symbol = &own->symbols[ELF64_R_SYM(entry->r_info)];
        void **slot = (void **)(module_self()->bias + entry->r_offset);

        if (!is_import_slot(entry) || ELF64_ST_TYPE(symbol->st_info) != STT_FUNC ||
            symbol->st_shndx != SHN_UNDEF || module_holds(libc, *slot))
            continue;

        void *function = module_symbol(libc, own->names + symbol->st_name);
        if (function)
            rebind(libc, slot, function);
    }
}

void own_imports_bind(void)
{
    static bool bound;
    struct module libc;

    /* Nobody wraps this function, and its result lies in libc. */
    if (bound || !module_at(gnu_get_libc_version(), &libc))
        return;
    bound = true;

    struct dynamic own = dynamic_of(module_self());
    bind_table(&libc, &own, own.calls);
    bind_table(&libc, &own, own.data);
}
