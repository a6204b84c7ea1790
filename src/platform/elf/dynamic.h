/* A module's dynamic section, as the loader has left it. */
#ifndef GCSTRESS_PLATFORM_ELF_DYNAMIC_H
#define GCSTRESS_PLATFORM_ELF_DYNAMIC_H

#include "platform/arch/code.h"
#include "platform/elf/module.h"

struct relocations {
    const ElfW(Rela) *entries;
    size_t count;
};

/* Any table may be missing. */
struct dynamic {
    ElfW(Sym) *symbols;
    const char *names;
    const ElfW(Half) *versions;
    const uint32_t *gnu_hash, *sysv_hash;
    struct relocations calls; /* those of the PLT */
    struct relocations data;  /* the others, without the leading ones that name no symbol */
};

/* Whether a relocation fills a slot through which a module calls an import or takes its address. */
static inline bool is_import_slot(const ElfW(Rela) *entry)
{
    return ELF64_R_TYPE(entry->r_info) == RELOCATION_CALL ||
           ELF64_R_TYPE(entry->r_info) == RELOCATION_ADDRESS;
}

struct dynamic dynamic_of(const struct module *module);

/* The entry that defines a name, in its default version if it has one; or NULL. Calls no libc. */
ElfW(Sym) *dynamic_definition(const struct dynamic *dynamic, const char *name);

/* The definitions are among the entries from `*first` up to the result. */
size_t dynamic_definitions(const struct dynamic *dynamic, size_t *first);

#endif
