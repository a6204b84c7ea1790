#include "cli/launch/executable.h"

#include "cli/base/memory.h"
#include "journal/format.h"
#include "platform/arch/arch.h"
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

/* The kernel's limits on a script's first line, and on scripts that interpret scripts. */
enum { FIRST_LINE_SIZE = 256, INTERPRETER_LIMIT = 4 };

/* NULL unless exec would accept the file. */
static char *executable_in(const char *folder, const char *path)
{
    while (strncmp(path, "./", 2) == 0)
        path += 1 + strspn(path + 1, "/");
    bool is_whole = path[0] == '/' || folder[0] == '\0';
    char *whole = is_whole ? copy_of(path) : formatted("%s/%s", folder[1] ? folder : "", path);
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

static const char *linkage_of(Elf *elf)
{
    GElf_Ehdr header;
    size_t count;
    if (gelf_getehdr(elf, &header) == NULL || elf_getphdrnum(elf, &count) != 0)
        return NULL;
    if (header.e_machine != CPU_ELF_MACHINE || gelf_getclass(elf) != ELFCLASS64)
        return "is not an " CPU_NAME
               " program, so it cannot load the library; build it for " CPU_NAME;
    for (size_t i = 0; i < count; i++) {
        GElf_Phdr segment;
        if (gelf_getphdr(elf, (int)i, &segment) != NULL && segment.p_type == PT_INTERP)
            return NULL;
    }
    return "is statically linked, so it never loads the library; link it dynamically";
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

/* Copies the first line of a script, after its "#!". */
static bool is_script(Elf *elf, char line[FIRST_LINE_SIZE])
{
    size_t size = 0;
    const char *bytes = elf_rawfile(elf, &size);
    if (size < 2 || memcmp(bytes, "#!", 2) != 0)
        return false;
    int length = (int)(size < FIRST_LINE_SIZE ? size : FIRST_LINE_SIZE) - 2;
    snprintf(line, FIRST_LINE_SIZE, "%.*s", length, bytes + 2);
    return true;
}

static char *why_file_unloadable(const char *path, int interpreters)
{
    struct stat status;
    /* The loader names no interpreter, yet it preloads as usual when it is run as a command. */
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || strcmp(path_name(path), LD_SO) == 0)
        return NULL;
    char line[FIRST_LINE_SIZE];
    Elf *elf = read_elf(path);
    bool interpreted = is_script(elf, line);
    const char *reason = linkage_of(elf);
    elf_end(elf);

    if (interpreted) {
        const char *interpreter = strtok(line, " \t\n");
        bool follow = interpreter != NULL && interpreters < INTERPRETER_LIMIT;
        return follow ? why_file_unloadable(interpreter, interpreters + 1) : NULL;
    }
    if (reason == NULL)
        reason = privilege_of(path, &status);
    return reason != NULL ? formatted("%s %s", path, reason) : NULL;
}

char *why_unloadable(const char *path)
{
    return why_file_unloadable(path, 0);
}

char *why_command_unloadable(const char *program)
{
    char *path = find_program(program, "", getenv("PATH"));
    char *reason = path != NULL ? why_unloadable(path) : NULL;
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

static bool table_defines(Elf *elf, Elf_Scn *section, const char *wanted)
{
    GElf_Shdr header;
    if (gelf_getshdr(section, &header) == NULL || header.sh_type != SHT_DYNSYM)
        return false;
    Elf_Data *table = elf_getdata(section, NULL);
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(table, i, &symbol) != NULL; i++) {
        const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);
        if (symbol.st_shndx != SHN_UNDEF && name != NULL && strcmp(name, wanted) == 0)
            return true;
    }
    return false;
}

bool defines_malloc(const char *library)
{
    Elf *elf = read_elf(library);
    bool defined = false;
    for (Elf_Scn *section = NULL; !defined && (section = elf_nextscn(elf, section)) != NULL;)
        defined = table_defines(elf, section, "malloc");
    elf_end(elf);
    return defined;
}
