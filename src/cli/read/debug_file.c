#include "cli/read/debug_file.h"

#include "cli/base/memory.h"
#include "journal/reader.h"

#include <dwarf.h>
#include <fcntl.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define SERVERS_VARIABLE "DEBUGINFOD_URLS"

/* The addresses of a symbol, or some of those of a compilation unit. */
struct span {
    Dwarf_Addr start, end;
    int rank; /* among those with one start, the highest is chosen */
    union {
        const char *symbol;
        Dwarf_Die unit;
    };
};

/* In order of start. libdw's own look-ups go through every symbol each time, and find a unit only
 * by .debug_aranges, which clang does not write. */
struct spans {
    struct span *items;
    size_t count;
};

struct debug_file {
    const struct journal_module *identity;
    Dwfl_Module *module; /* NULL if the file is gone or has changed */
    Dwarf_Addr bias;
    struct spans symbols, units;
};

/* The standard search, which would also ask the servers that the environment names. */
static int find_debuginfo_on_disk(Dwfl_Module *module, void **data, const char *name,
                                  Dwarf_Addr base, const char *file, const char *link,
                                  GElf_Word checksum, char **found)
{
    /* With neither a build id nor a link's checksum, it would take any file of the right name. */
    const unsigned char *id;
    if (link == NULL && dwfl_module_build_id(module, &id, &(GElf_Addr){0}) <= 0)
        return -1;

    char *servers = getenv(SERVERS_VARIABLE);
    if (servers != NULL)
        servers = copy_of(servers);
    unsetenv(SERVERS_VARIABLE);
    int descriptor =
        dwfl_standard_find_debuginfo(module, data, name, base, file, link, checksum, found);
    if (servers != NULL)
        setenv(SERVERS_VARIABLE, servers, 1);
    free(servers);
    if (descriptor >= 0)
        fcntl(descriptor, F_SETFD, FD_CLOEXEC);
    return descriptor;
}

static bool is_what_ran(Dwfl_Module *module, const struct stat *status,
                        const struct journal_module *ran)
{
    if (ran->build_id_length == 0) {
        uint64_t modified_ns =
            (uint64_t)status->st_mtim.tv_sec * 1000000000 + (uint64_t)status->st_mtim.tv_nsec;
        return (uint64_t)status->st_size == ran->file_size && modified_ns == ran->modified_ns;
    }
    const unsigned char *id;
    int length = dwfl_module_build_id(module, &id, &(GElf_Addr){0});
    return length >= (int)ran->build_id_length &&
           memcmp(id, ran->build_id, ran->build_id_length) == 0;
}

static Dwfl_Module *open_module(const struct journal_module *ran)
{
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = find_debuginfo_on_disk,
                                             .section_address = dwfl_offline_section_address};
    struct stat status;
    if (stat(ran->path, &status) != 0 || !S_ISREG(status.st_mode))
        return NULL;
    int descriptor = open(ran->path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return NULL;

    Dwfl *session = checked(dwfl_begin(&callbacks));
    /* At base 0 with its own addresses added, a module's addresses are those of its file. */
    Dwfl_Module *module = dwfl_report_elf(session, ran->path, ran->path, descriptor, 0, true);
    dwfl_report_end(session, NULL, NULL);
    if (module != NULL && is_what_ran(module, &status, ran))
        return module;
    if (module == NULL)
        close(descriptor);
    dwfl_end(session);
    return NULL;
}

static int by_start_then_rank(const void *left, const void *right)
{
    const struct span *one = left, *other = right;
    return one->start != other->start ? order_of(one->start, other->start)
                                      : one->rank - other->rank;
}

static void sort_spans(struct spans *spans)
{
    if (spans->count > 0)
        qsort(spans->items, spans->count, sizeof *spans->items, by_start_then_rank);
}

static const struct span *span_at(const struct spans *spans, Dwarf_Addr address)
{
    size_t low = 0;
    for (size_t high = spans->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (spans->items[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low > 0 && address < spans->items[low - 1].end ? &spans->items[low - 1] : NULL;
}

/* Of aliases, the public name is the one that a person knows. */
static int rank_of(const GElf_Sym *symbol, const char *name)
{
    return (GELF_ST_BIND(symbol->st_info) != STB_LOCAL ? 2 : 0) + (name[0] != '_');
}

static void list_symbols(struct debug_file *file)
{
    for (int i = dwfl_module_getsymtab(file->module); i-- > 0;) {
        GElf_Sym symbol;
        GElf_Addr start;
        const char *name =
            dwfl_module_getsym_info(file->module, i, &symbol, &start, NULL, NULL, NULL);
        if (name == NULL || symbol.st_size == 0 || symbol.st_shndx == SHN_UNDEF ||
            GELF_ST_TYPE(symbol.st_info) == STT_TLS)
            continue;
        struct span span = {start, start + symbol.st_size, rank_of(&symbol, name), .symbol = name};
        APPEND(file->symbols.items, file->symbols.count, span);
    }
    sort_spans(&file->symbols);
}

static void list_units(struct debug_file *file)
{
    Dwarf_Die *unit = NULL;
    while ((unit = dwfl_module_nextcu(file->module, unit, &file->bias)) != NULL) {
        Dwarf_Addr base, start, end;
        for (ptrdiff_t at = 0; (at = dwarf_ranges(unit, at, &base, &start, &end)) > 0;)
            if (start > 1 && start < end) /* the linker moves discarded code to 0 or 1 */
                APPEND(file->units.items, file->units.count,
                       (struct span){start, end, .unit = *unit});
    }
    sort_spans(&file->units);
}

static int by_identity(const void *left, const void *right)
{
    const struct journal_module *one = ((const struct debug_file *)left)->identity;
    const struct journal_module *other = ((const struct debug_file *)right)->identity;
    size_t start = offsetof(struct journal_module, build_id_length);
    int order = memcmp((const char *)one + start, (const char *)other + start, sizeof *one - start);
    return order != 0 ? order : strcmp(one->path, other->path);
}

struct debug_file *debug_file_of(const struct journal_module *module)
{
    static void *files;
    struct debug_file **known =
        tfind(&(struct debug_file){.identity = module}, &files, by_identity);
    if (known == NULL) {
        size_t size = sizeof *module + strlen(module->path) + 1;
        struct debug_file *file = allocate(1, sizeof *file);
        file->identity = memcpy(allocate(1, size), module, size);
        file->module = open_module(module);
        if (file->module != NULL) {
            list_symbols(file);
            list_units(file);
        }
        known = checked(tsearch(file, &files, by_identity));
    }
    return (*known)->module != NULL ? *known : NULL;
}

const char *debug_file_symbol(struct debug_file *file, uint64_t address, uint64_t *offset)
{
    const struct span *span = span_at(&file->symbols, address);
    if (span == NULL)
        return NULL;
    *offset = address - span->start;
    return span->symbol;
}

bool debug_file_unit(struct debug_file *file, Dwarf_Addr *address, Dwarf_Die *unit)
{
    *address -= file->bias;
    const struct span *span = span_at(&file->units, *address);
    if (span != NULL)
        *unit = span->unit;
    return span != NULL;
}

Dwarf_Die *debug_file_next_unit(struct debug_file *file, Dwarf_Die *unit, Dwarf_Addr *bias)
{
    return dwfl_module_nextcu(file->module, unit, bias);
}

/* dwarf_getscopes would give up on a function that was inlined from another unit, as link-time
 * optimisation does. */
bool debug_scope_step_inward(Dwarf_Die *scope, Dwarf_Addr address)
{
    Dwarf_Die child;
    for (int end = dwarf_child(scope, &child); !end; end = dwarf_siblingof(&child, &child)) {
        int tag = dwarf_tag(&child);
        bool only_groups = tag == DW_TAG_namespace || tag == DW_TAG_module;
        if (only_groups ? debug_scope_step_inward(&child, address)
                        : dwarf_haspc(&child, address) == 1) {
            *scope = child;
            return true;
        }
    }
    return false;
}
