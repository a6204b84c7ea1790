/* The part of module.h that looks up symbols. */
#include "platform/elf/dynamic.h"
#include "platform/elf/module.h"

#include <string.h>

static void *address_of(const struct module *module, const ElfW(Sym) *symbol)
{
    if (!symbol || ELF64_ST_TYPE(symbol->st_info) == STT_TLS)
        return NULL;

    uintptr_t address = module->bias + symbol->st_value;
    if (ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC)
        return call_resolver(address);
    return (void *)address;
}

void *module_symbol(const struct module *module, const char *name)
{
    struct dynamic dynamic = dynamic_of(module);

    return address_of(module, dynamic_definition(&dynamic, name));
}

const char *module_bind(const struct module *module, const struct binding *bindings, size_t count)
{
    struct dynamic dynamic = dynamic_of(module);
    const char *missing = NULL;

    for (const struct binding *binding = bindings; binding < bindings + count; binding++) {
        void *address = address_of(module, dynamic_definition(&dynamic, binding->name));

        memcpy(binding->pointer, &address, sizeof address);
        if (!address && !missing)
            missing = binding->name;
    }
    return missing;
}

struct search {
    const char *name;
    bool begun;
    void *address;
};

static bool look_in(const struct module *module, void *data)
{
    struct search *search = data;

    if (search->begun)
        search->address = module_symbol(module, search->name);
    search->begun |= module->start == module_self()->start;
    return search->address != NULL;
}

void *symbol_first(const char *name)
{
    struct search search = {name, true, NULL};

    modules_find(look_in, &search);
    return search.address;
}

void *symbol_next(const char *name)
{
    struct search search = {name, false, NULL};

    modules_find(look_in, &search);
    return search.address;
}

static bool has_prefix(const struct dynamic *dynamic, size_t index, const char *prefix)
{
    const char *name = dynamic->names + dynamic->symbols[index].st_name;

    return name[0] == prefix[0] && strncmp(name, prefix, strlen(prefix)) == 0;
}

bool module_exports_prefix(const struct module *module, const char *prefix)
{
    struct dynamic dynamic = dynamic_of(module);
    size_t index, end = dynamic_definitions(&dynamic, &index);

    for (; index < end; index++)
        if (dynamic.symbols[index].st_shndx != SHN_UNDEF && has_prefix(&dynamic, index, prefix))
            return true;
    return false;
}

static bool imports_in(const struct dynamic *dynamic, struct relocations table, const char *prefix)
{
    for (size_t i = 0; i < table.count; i++) {
        size_t index = ELF64_R_SYM(table.entries[i].r_info);

        if (dynamic->symbols[index].st_shndx == SHN_UNDEF && has_prefix(dynamic, index, prefix))
            return true;
    }
    return false;
}

bool module_imports_prefix(const struct module *module, const char *prefix)
{
    struct dynamic dynamic = dynamic_of(module);

    return imports_in(&dynamic, dynamic.calls, prefix) ||
           imports_in(&dynamic, dynamic.data, prefix);
}
