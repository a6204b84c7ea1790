#include "cli/launch/executable.h"

#include "cli/base/memory.h"
#include "journal/lookup.h"
#include "platform/arch/arch.h"
#include "platform/elf/program.h"
#include "platform/text.h"

#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <gnu/lib-names.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#define IGNORES_PRELOAD ", so the loader ignores LD_PRELOAD for it; run a plain copy of it"

/* NULL unless exec would accept the file. */
static char *executable_in(const char *folder, const char *path)
{
    while (strncmp(path, "./", 2) == 0)
        path += 1 + strspn(path + 1, "/");
    bool is_whole = path[0] == '/' || folder[0] == '\0';
    const char *slash = strcmp(folder, "/") == 0 ? "" : "/";
    char *whole = is_whole ? copy_of(path) : formatted("%s%s%s", folder, slash, path);
    struct stat status;
    if (stat(whole, &status) == 0 && S_ISREG(status.st_mode) && access(whole, X_OK) == 0)
        return whole;
    free(whole);
    return NULL;
}

char *find_program(const char *program, const char *folder, const char *search)
{
    if (strchr(program, '/') != NULL)
        return executable_in(folder, program);
    char *places = copy_of(search != NULL ? search : JOURNAL_DEFAULT_PATH), *found = NULL;
    for (char *rest = places, *place; found == NULL && (place = strsep(&rest, ":")) != NULL;) {
        char *path = formatted("%s/%s", place[0] != '\0' ? place : ".", program);
        found = executable_in(folder, path);
        free(path);
    }
    free(places);
    return found;
}

static const char *privilege_of(const char *path, const struct stat *status)
{
    struct statvfs mount;
    if (prctl(PR_GET_NO_NEW_PRIVS, 0L, 0L, 0L, 0L) == 1 ||
        (statvfs(path, &mount) == 0 && (mount.f_flag & ST_NOSUID)))
        return NULL;
    if ((status->st_mode & S_ISUID) && status->st_uid != getuid())
        return "is set-uid" IGNORES_PRELOAD;
    if ((status->st_mode & S_ISGID) && status->st_gid != getgid())
        return "is set-gid" IGNORES_PRELOAD;
    if (getuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0)
        return "has file capabilities" IGNORES_PRELOAD;
    return NULL;
}

static const char *why_foreign(Elf *elf)
{
    GElf_Ehdr header;
    if (gelf_getehdr(elf, &header) == NULL)
        return NULL;
    if (header.e_machine != CPU_ELF_MACHINE || gelf_getclass(elf) != ELFCLASS64)
        return "is not an " CPU_NAME
               " program, so it cannot load the library; build it for " CPU_NAME;
    return NULL;
}

/* NULL if the file cannot be read, which every function of libelf accepts. */
static Elf *read_elf(const char *path)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return NULL;
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(file, ELF_C_READ_MMAP, NULL);
    elf_cntl(elf, ELF_C_FDREAD);
    close(file);
    return elf;
}

/* The place in `names` of the first one that a symbol table of this type defines, or `count`. */
static size_t first_defined(const char *path, GElf_Word type, const char *const *names,
                            size_t count)
{
    Elf *elf = read_elf(path);
    size_t first = count;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section)) != NULL;) {
        GElf_Shdr header;
        if (gelf_getshdr(section, &header) == NULL || header.sh_type != type)
            continue;
        Elf_Data *table = elf_getdata(section, NULL);
        GElf_Sym symbol;
        for (int i = 0; gelf_getsym(table, i, &symbol) != NULL; i++) {
            const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);
            for (size_t k = 0; k < first && name != NULL && symbol.st_shndx != SHN_UNDEF; k++)
                first = strcmp(name, names[k]) == 0 ? k : first;
        }
    }
    elf_end(elf);
    return first;
}

bool defines_malloc(const char *library)
{
    return first_defined(library, SHT_DYNSYM, (const char *const[]){"malloc"}, 1) == 0;
}

const char *runtime_linked_into(const char *path)
{
    static const char *const symbols[] = {
#define UNFORCED(name, symbol) symbol,
#include "journal/unforced.def"
#undef UNFORCED
    };
    size_t row = first_defined(path, SHT_SYMTAB, symbols, COUNT_OF(symbols));
    return unforced_name((uint32_t)row + 1);
}

/* A static program has no loader to tell musl by. This function is in musl since 1.1.0. */
static bool has_musl_inside(const char *path)
{
    return first_defined(path, SHT_SYMTAB, (const char *const[]){"__init_tp"}, 1) == 0;
}

struct obstacle obstacle_in_traits(const char *path, unsigned traits)
{
    if (!(traits & (PROGRAM_STATIC | PROGRAM_MUSL)))
        return (struct obstacle){0};
    bool is_musl = (traits & PROGRAM_MUSL) || has_musl_inside(path);
    const char *runtime = traits & PROGRAM_GO ? "Go" : runtime_linked_into(path);
    const char *what = is_musl               ? "a musl executable"
                       : traits & PROGRAM_GO ? "a statically linked Go program"
                                             : "statically linked";
    char *remedy = runtime != NULL
                       ? formatted(", and gcstress cannot force the collector of %s", runtime)
                       : formatted("; link it dynamically%s", is_musl ? " against glibc" : "");
    char *reason = formatted("%s is %s, so it never loads the library%s", path, what, remedy);
    free(remedy);
    return (struct obstacle){reason, runtime == NULL && is_musl ? "musl" : runtime};
}

struct obstacle obstacle_in_file(const char *path)
{
    char line[FIRST_LINE_SIZE];
    struct stat status;
    path = program_behind(path, line);
    /* The loader names no interpreter, yet it preloads as usual when it is run as a command. */
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || strcmp(path_name(path), LD_SO) == 0)
        return (struct obstacle){0};
    Elf *elf = read_elf(path);
    const char *reason = why_foreign(elf);
    elf_end(elf);

    unsigned traits = reason == NULL ? program_traits(path) : 0;
    if (traits & (PROGRAM_STATIC | PROGRAM_MUSL))
        return obstacle_in_traits(path, traits);
    if (reason == NULL)
        reason = privilege_of(path, &status);
    return (struct obstacle){.reason = reason != NULL ? formatted("%s %s", path, reason) : NULL};
}

char *why_command_unloadable(const char *program)
{
    char *path = find_program(program, "", getenv("PATH"));
    char *reason = path != NULL ? obstacle_in_file(path).reason : NULL;
    free(path);
    return reason;
}

const char *why_not_started(const char *program, int error)
{
    char *path = error == ENOENT ? find_program(program, "", getenv("PATH")) : NULL;
    bool is_there = path != NULL;
    free(path);
    return is_there ? "its interpreter is missing, as when a script is saved with CRLF line ends"
                    : strerror(error);
}
