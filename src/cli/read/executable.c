#include "cli/read/executable.h"

#include "cli/base/memory.h"

#include <fcntl.h>
#include <gelf.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#define DEFAULT_PATH "/bin:/usr/bin"
#define IGNORES_PRELOAD ", so the loader ignores LD_PRELOAD for it; run a plain copy of it"

/* The kernel's limits on a script's first line, and on scripts that interpret scripts. */
enum { FIRST_LINE_SIZE = 256, INTERPRETER_LIMIT = 4 };

static char *search_path(const char *program)
{
    if (strchr(program, '/') != NULL)
        return copy_of(program);
    const char *variable = getenv("PATH");
    char *folders = copy_of(variable != NULL ? variable : DEFAULT_PATH), *found = NULL;
    for (char *rest = folders, *folder; found == NULL && (folder = strsep(&rest, ":")) != NULL;) {
        char *path = formatted("%s/%s", folder[0] != '\0' ? folder : ".", program);
        struct stat status;
        if (stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0)
            found = path;
        else
            free(path);
    }
    free(folders);
    return found;
}

static const char *privilege_of(const char *path, const struct stat *status)
{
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
    if (header.e_machine != EM_X86_64 || gelf_getclass(elf) != ELFCLASS64)
        return "is not an x86-64 program, so it cannot load the library; build it for x86-64";
    for (size_t i = 0; i < count; i++) {
        GElf_Phdr segment;
        if (gelf_getphdr(elf, (int)i, &segment) != NULL && segment.p_type == PT_INTERP)
            return NULL;
    }
    return "is statically linked, so it never loads the library; link it dynamically";
}

static char *why_file_unloadable(const char *path, int interpreters)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return NULL;
    char line[FIRST_LINE_SIZE] = "";
    int file = open(path, O_RDONLY | O_CLOEXEC);
    bool is_script = file >= 0 && read(file, line, sizeof line - 1) > 2 && !memcmp(line, "#!", 2);

    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(file, ELF_C_READ, NULL);
    const char *reason = linkage_of(elf);
    elf_end(elf);
    if (file >= 0)
        close(file);

    if (is_script) {
        char *interpreter = strtok(line + 2, " \t\n");
        bool follow = interpreter != NULL && interpreters < INTERPRETER_LIMIT;
        return follow ? why_file_unloadable(interpreter, interpreters + 1) : NULL;
    }
    if (reason == NULL)
        reason = privilege_of(path, &status);
    return reason != NULL ? formatted("%s %s", path, reason) : NULL;
}

char *why_unloadable(const char *program)
{
    char *path = search_path(program);
    char *reason = path != NULL ? why_file_unloadable(path, 0) : NULL;
    free(path);
    return reason;
}
