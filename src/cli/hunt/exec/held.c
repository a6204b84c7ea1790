#include "cli/hunt/exec/held.h"

#include "cli/base/memory.h"
#include "platform/text.h"

#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

/* "" if it cannot be read. */
static char *link_of(pid_t pid, const char *name)
{
    char *path = formatted("/proc/%d/%s", pid, name), *target = allocate(PATH_MAX + 1, 1);
    if (readlink(path, target, PATH_MAX) < 0)
        target[0] = '\0';
    free(path);
    return target;
}

/* The parts of a file, and then NULL. A file that cannot be read has none. */
static char **parts_of(pid_t pid, const char *name, char separator)
{
    char *path = formatted("/proc/%d/%s", pid, name), *part = NULL, **parts = NULL;
    size_t count = 0, room = 0;
    FILE *file = fopen(path, "re");
    while (file != NULL && getdelim(&part, &room, separator, file) >= 0)
        APPEND(parts, count, copy_of(part));
    APPEND(parts, count, NULL);
    if (file != NULL)
        fclose(file);
    free(part);
    free(path);
    return parts;
}

/* Adds the lines of a file that begin in one of these ways. */
static void add_lines(FILE *out, pid_t pid, const char *name, const char *const *starts)
{
    char **lines = parts_of(pid, name, '\n');
    for (char **line = lines; *line != NULL; line++)
        for (const char *const *start = starts; *start != NULL; start++)
            if (starts_with(*line, *start))
                fputs(*line, out);
    free_strings(lines);
}

/* What a wrapper may have taken from a process, as text to compare. Without privileges, every
 * sandbox needs either a user namespace or NoNewPrivs. */
static char *confinement_of(pid_t pid)
{
    static const char *const links[] = {"root",   "ns/user", "ns/mnt", "ns/pid",
                                        "ns/net", "ns/ipc",  "ns/uts", "ns/time"};
    static const char *const rights[] = {"Umask",        "TracerPid", "Uid",     "Gid",
                                         "Groups",       "Cap",       "Seccomp", "NoNewPrivs",
                                         "Cpus_allowed", NULL};
    static const char *const all[] = {"", NULL};
    struct memstream text;
    FILE *out = memstream_open(&text);

    fprintf(out, "%d\n", getpriority(PRIO_PROCESS, (id_t)pid));
    for (size_t i = 0; i < COUNT_OF(links); i++) {
        char *target = link_of(pid, links[i]);
        fprintf(out, "%s\n", target);
        free(target);
    }
    add_lines(out, pid, "status", rights);
    add_lines(out, pid, "cgroup", all);
    add_lines(out, pid, "attr/current", all);
    return memstream_close(&text);
}

bool held_process_read(struct held_process *process, pid_t pid)
{
    char *its = confinement_of(pid), *ours = confinement_of(getpid());
    *process = (struct held_process){link_of(pid, "exe"), link_of(pid, "cwd"),
                                     .arguments = parts_of(pid, "cmdline", '\0'),
                                     .environment = parts_of(pid, "environ", '\0')};
    bool is_usable = same_text(its, ours) && access(process->program, X_OK) == 0 &&
                     access(process->folder, X_OK) == 0;

    for (unsigned resource = 0; resource < RLIM_NLIMITS && is_usable; resource++)
        is_usable = prlimit(pid, resource, NULL, &process->limits[resource]) == 0;
    free(its);
    free(ours);
    return is_usable;
}

void held_process_free(struct held_process *process)
{
    free(process->program);
    free(process->folder);
    free_strings(process->arguments);
    free_strings(process->environment);
    *process = (struct held_process){0};
}
