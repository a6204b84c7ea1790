#include "platform/elf/dynamic.h"

enum { VERSION_HIDDEN = 0x8000 };

/* The loader adds the bias to these entries, except where the section is read-only. */
static void *table_at(const struct module *module, const ElfW(Dyn) *entry)
{
    uintptr_t address = entry->d_un.d_ptr;

    return (void *)(module_holds(module, (void *)address) ? address : address + module->bias);
}

struct dynamic dynamic_of(const struct module *module)
{
    struct dynamic dynamic = {0};
    size_t relative = 0;

    for (const ElfW(Dyn) *entry = module->dynamic; entry && entry->d_tag != DT_NULL; entry++) {
        switch (entry->d_tag) {
        case DT_SYMTAB:
            dynamic.symbols = table_at(module, entry);
            break;
        case DT_STRTAB:
            dynamic.names = table_at(module, entry);
            break;
        case DT_VERSYM:
            dynamic.versions = table_at(module, entry);
            break;
        case DT_GNU_HASH:
            dynamic.gnu_hash = table_at(module, entry);
            break;
        case DT_HASH:
            dynamic.sysv_hash = table_at(module, entry);
            break;
        case DT_JMPREL:
            dynamic.calls.entries = table_at(module, entry);
            break;
        case DT_PLTRELSZ:
            dynamic.calls.count = entry->d_un.d_val / sizeof(ElfW(Rela));
            break;
        case DT_RELA:
            dynamic.data.entries = table_at(module, entry);
            break;
        case DT_RELASZ:
            dynamic.data.count = entry->d_un.d_val / sizeof(ElfW(Rela));
            break;
        case DT_RELACOUNT:
            relative = entry->d_un.d_val;
            break;
        default:
            break;
        }
    }
    if (!dynamic.symbols || !dynamic.names)
        return (struct dynamic){0};
    if (dynamic.data.entries && relative <= dynamic.data.count) {
        dynamic.data.entries += relative;
        dynamic.data.count -= relative;
    }
    return dynamic;
}

struct gnu_hash {
    uint32_t bucket_count, first_symbol, filter_words, filter_shift;
    uint64_t filter[];
};

static const uint32_t *buckets_of(const struct gnu_hash *table)
{
    return (const uint32_t *)(table->filter + table->filter_words);
}

/* A symbol's hash, whose lowest bit says instead that it is the last of its bucket. */
static uint32_t link_of(const struct gnu_hash *table, size_t index)
{
    return buckets_of(table)[table->bucket_count + index - table->first_symbol];
}

size_t dynamic_definitions(const struct dynamic *dynamic, size_t *first)
{
    const struct gnu_hash *table = (const struct gnu_hash *)dynamic->gnu_hash;
    size_t last = 0;

    *first = table ? table->first_symbol : 0;
    if (!table)
        return dynamic->sysv_hash ? dynamic->sysv_hash[1] : 0;
    for (size_t bucket = table->bucket_count; bucket > 0 && last == 0; bucket--)
        last = buckets_of(table)[bucket - 1];
    if (last == 0)
        return 0;
    while (!(link_of(table, last) & 1))
        last++;
    return last + 1;
}

static bool is_same(const char *name, const char *other)
{
    while (*name && *name == *other)
        name++, other++;
    return *name == *other;
}

/* Keeps a definition of the name in `*found`, and says whether the search is over. */
static bool consider(const struct dynamic *dynamic, size_t index, const char *name,
                     ElfW(Sym) **found)
{
    ElfW(Sym) *symbol = &dynamic->symbols[index];

    if (symbol->st_shndx == SHN_UNDEF || symbol->st_value == 0 ||
        ELF64_ST_BIND(symbol->st_info) == STB_LOCAL ||
        !is_same(dynamic->names + symbol->st_name, name))
        return false;
    *found = symbol;
    return !dynamic->versions || !(dynamic->versions[index] & VERSION_HIDDEN);
}

static ElfW(Sym) *find_by_gnu_hash(const struct dynamic *dynamic, const char *name)
{
    const struct gnu_hash *table = (const struct gnu_hash *)dynamic->gnu_hash;
    ElfW(Sym) *found = NULL;
    uint32_t hash = 5381;

    for (const char *letter = name; *letter; letter++)
        hash = hash * 33 + (unsigned char)*letter;
    if (table->bucket_count == 0)
        return NULL;

    uint64_t word = table->filter[hash / 64 & (table->filter_words - 1)];
    if (!(word >> hash % 64 & word >> (hash >> table->filter_shift) % 64 & 1))
        return NULL;
    for (size_t index = buckets_of(table)[hash % table->bucket_count]; index != 0; index++) {
        uint32_t link = link_of(table, index);

        if (((link | 1) == (hash | 1) && consider(dynamic, index, name, &found)) || link & 1)
            break;
    }
    return found;
}

ElfW(Sym) *dynamic_definition(const struct dynamic *dynamic, const char *name)
{
    if (dynamic->gnu_hash)
        return find_by_gnu_hash(dynamic, name);

    /* A module without that table is rare enough to be searched from end to end. */
    ElfW(Sym) *found = NULL;
    size_t index, end = dynamic_definitions(dynamic, &index);
    while (index < end && !consider(dynamic, index, name, &found))
        index++;
    return found;
}
