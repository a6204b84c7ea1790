#include "cli/read/debug_file.h"

#include "cli/base/memory.h"
#include "journal/reader.h"

#include <fcntl.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define SERVERS_VARIABLE "DEBUGINFOD_URLS"

struct unit_range {
    Dwarf_Addr start, end;
    Dwarf_Die unit;
};

struct debug_file {
    const struct journal_module *identity;
    Dwfl_Module *module; /* NULL if the file is gone or has changed */
    Dwarf_Addr bias;
    struct unit_range *ranges; /* in order of address */
    size_t range_count;
};

/* The standard search, which would also ask the servers that the environment names. */
static int find_debuginfo_on_disk(Dwfl_Module *module, void **data, const char *name,
                                  Dwarf_Addr base, const char *file, const char *link,
                                  GElf_Word checksum, char **found)
{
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

static int by_start(const void *left, const void *right)
{
    return order_of(((const struct unit_range *)left)->start,
                    ((const struct unit_range *)right)->start);
}

/* libdw finds a unit only through .debug_aranges, which clang does not write. */
static void list_units(struct debug_file *file)
{
    Dwarf_Die *unit = NULL;
    while ((unit = dwfl_module_nextcu(file->module, unit, &file->bias)) != NULL) {
        Dwarf_Addr base, start, end;
        for (ptrdiff_t at = 0; (at = dwarf_ranges(unit, at, &base, &start, &end)) > 0;)
            if (start > 1 && start < end) /* the linker moves discarded code to 0 or 1 */
                APPEND(file->ranges, file->range_count, (struct unit_range){start, end, *unit});
    }
    if (file->range_count > 0)
        qsort(file->ranges, file->range_count, sizeof *file->ranges, by_start);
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
        if (file->module != NULL)
            list_units(file);
        known = checked(tsearch(file, &files, by_identity));
    }
    return (*known)->module != NULL ? *known : NULL;
}

const char *debug_file_symbol(struct debug_file *file, uint64_t address, uint64_t *offset)
{
    GElf_Sym symbol;
    GElf_Off into;
    const char *name =
        dwfl_module_addrinfo(file->module, address, &into, &symbol, NULL, NULL, NULL);
    if (name == NULL || into >= symbol.st_size)
        return NULL;
    *offset = into;
    return name;
}

static int against_range(const void *wanted, const void *entry)
{
    Dwarf_Addr address = *(const Dwarf_Addr *)wanted;
    const struct unit_range *range = entry;
    return (address >= range->end) - (address < range->start);
}

bool debug_file_unit(struct debug_file *file, Dwarf_Addr *address, Dwarf_Die *unit)
{
    if (file->range_count == 0)
        return false;
    *address -= file->bias;
    const struct unit_range *range =
        bsearch(address, file->ranges, file->range_count, sizeof *range, against_range);
    if (range != NULL)
        *unit = range->unit;
    return range != NULL;
}
