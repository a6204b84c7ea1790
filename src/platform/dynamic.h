/* A module's dynamic section, as the loader has left it. */
#ifndef GCSTRESS_PLATFORM_DYNAMIC_H
#define GCSTRESS_PLATFORM_DYNAMIC_H

#include "platform/module.h"

struct relocations {
    const ElfW(Rela) * entries;
    size_t count;
};

/* Any table may be missing. */
struct dynamic {
    ElfW(Sym) * symbols;
    const char *names;
    const ElfW(Half) * versions;
    const uint32_t *gnu_hash, *sysv_hash;
    struct relocations calls, data; /* of the PLT; and the rest, less those that name no symbol */
};

struct dynamic dynamic_of(const struct module *module);

/* The entry that defines the default version of a name, or NULL. */
ElfW(Sym) * dynamic_definition(const struct dynamic *dynamic, const char *name);

/* The definitions are among the entries from `*first` up to the result. */
size_t dynamic_definitions(const struct dynamic *dynamic, size_t *first);

#endif
