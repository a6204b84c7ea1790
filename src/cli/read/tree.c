#include "cli/read/tree.h"

#include "cli/base/memory.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <glob.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Takes over the path. */
static void add_journal(struct tree *tree, char *path, size_t newest, uint32_t run)
{
    struct process process = {0};
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (file < 0)
        snprintf(process.problem, sizeof process.problem, "it cannot be opened: %s",
                 strerror(errno));
    bool readable = file >= 0 && process_read(&process, file, newest);
    if (file >= 0)
        close(file);

    bool wanted = run == ANY_RUN || process.header.run == run;
    if (wanted && process.problem[0] != '\0') {
        APPEND(tree->problems, tree->problem_count, formatted("%s: %s", path, process.problem));
        /* A process that was killed before it wrote its header had not begun its own work. */
        bool is_blank = file >= 0 && process.header.magic[0] == '\0';
        if (tree->damage == NULL && !is_blank && fnmatch("*" JOURNAL_SUFFIX, path, 0) == 0)
            tree->damage = tree->problems[tree->problem_count - 1];
    }
    if (wanted && readable) {
        APPEND(tree->members, tree->count, (struct member){.process = process, .path = path});
    } else {
        process_free(&process);
        free(path);
    }
}

static int may_be_journal(const struct dirent *entry)
{
    return entry->d_type != DT_DIR && strcmp(entry->d_name, ".") != 0 &&
           strcmp(entry->d_name, "..") != 0 && strcmp(entry->d_name, JOURNAL_LOST_FILE) != 0;
}

static bool is_loss_reported(const char *folder)
{
    char *path = formatted("%s/" JOURNAL_LOST_FILE, folder);
    struct stat status;
    bool touched = stat(path, &status) == 0 && status.st_mtime != 0;
    free(path);
    return touched;
}

/* A file's path as the kernel's list of mappings has it. */
static char *as_mapped(const char *path)
{
    struct memstream output;
    FILE *out = memstream_open(&output);
    char *real = realpath(path, NULL);
    for (const char *at = real != NULL ? real : path; *at != '\0'; at++)
        fprintf(out, *at == '\n' ? "\\%03o" : "%c", *at);
    free(real);
    return memstream_close(&output);
}

/* The pid may belong to another process by now, so this asks whether the journal is mapped there.
 * It tries each thread, because the first one may have ended and then lists no mappings. */
static bool is_being_written(const struct member *member)
{
    char *pattern = formatted("/proc/%d/task/*/maps", member->process.header.pid);
    char *path = as_mapped(member->path), *line = NULL;
    bool listed = false, mapped = false;
    size_t size = 0;
    glob_t lists = {0};
    glob(pattern, GLOB_NOSORT, NULL, &lists);
    for (size_t i = 0; i < lists.gl_pathc && !listed; i++) {
        FILE *maps = fopen(lists.gl_pathv[i], "re");
        for (; maps != NULL && !mapped && getline(&line, &size, maps) > 0; listed = true)
            mapped = strstr(line, path) != NULL;
        if (maps != NULL)
            fclose(maps);
    }
    globfree(&lists);
    free(line);
    free(path);
    free(pattern);
    return mapped;
}

static int by_start(const void *left, const void *right)
{
    const struct member *one = left, *other = right;
    int order = order_of(one->process.header.started_ns, other->process.header.started_ns);
    return order != 0 ? order : strverscmp(one->path, other->path);
}

static int by_pid(const void *left, const void *right)
{
    return order_of((uint32_t)((const struct member *)left)->process.header.pid,
                    (uint32_t)((const struct member *)right)->process.header.pid);
}

static struct member *latest_with(void *const *latest, int pid)
{
    struct member **found = tfind(&(struct member){.process.header.pid = pid}, latest, by_pid);
    return found != NULL ? *found : NULL;
}

/* Tells an exec from a pid that was used again, by the parent. An orphan gets a new parent, but
 * that one keeps no journal here, so a change to an unknown parent is allowed. */
static bool follows_exec(const struct member *member, const struct member *earlier,
                         const struct member *parent)
{
    const struct journal_header *header = &member->process.header;
    if (earlier == NULL || earlier->state != PROCESS_STOPPED_SHORT ||
        header->flags & JOURNAL_FORKED)
        return false;
    const struct journal_header *before = &earlier->process.header;
    /* The run's number changes at an exec only where a nested gcstress has forked its command. */
    return (header->run == before->run || before->flags & JOURNAL_FORKED) &&
           (parent == NULL || header->parent == before->parent);
}

static void keep_member(void *member)
{
    (void)member;
}

static void link_members(struct tree *tree)
{
    void *latest = NULL; /* for each pid, the last member so far */
    for (struct member *member = tree->members; member < tree->members + tree->count; member++) {
        const struct journal_header *header = &member->process.header;
        struct member *earlier = latest_with(&latest, header->pid);
        struct member *parent = latest_with(&latest, header->parent);
        if (follows_exec(member, earlier, parent)) {
            earlier->state = PROCESS_REPLACED;
            member->origin = earlier;
            member->depth = earlier->depth;
        } else if (parent != NULL) {
            member->origin = parent;
            member->depth = parent->depth + 1;
        }
        member->state = header->flags & JOURNAL_EXITED ? PROCESS_EXITED : PROCESS_STOPPED_SHORT;
        *(struct member **)checked(tsearch(member, &latest, by_pid)) = member;
    }
    tdestroy(latest, keep_member);

    for (struct member *member = tree->members; member < tree->members + tree->count; member++)
        if (member->state == PROCESS_STOPPED_SHORT && is_being_written(member))
            member->state = PROCESS_RUNNING;
}

bool tree_read_run(struct tree *tree, const char *folder, size_t newest, uint32_t run)
{
    *tree = (struct tree){0};
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, may_be_journal, versionsort);
    if (count < 0 && errno != ENOTDIR)
        return false;
    if (count < 0)
        add_journal(tree, copy_of(folder), newest, run);

    for (int i = 0; i < count; i++) {
        const char *slash = folder[strlen(folder) - 1] == '/' ? "" : "/";
        add_journal(tree, formatted("%s%s%s", folder, slash, entries[i]->d_name), newest, run);
        free(entries[i]);
    }
    free(entries);
    tree->lacks_journal = is_loss_reported(folder);
    if (tree->count > 0) {
        qsort(tree->members, tree->count, sizeof *tree->members, by_start);
        link_members(tree);
    }
    return true;
}

bool tree_read(struct tree *tree, const char *folder, size_t newest)
{
    return tree_read_run(tree, folder, newest, ANY_RUN);
}

void tree_free(struct tree *tree)
{
    for (size_t i = 0; i < tree->count; i++) {
        process_free(&tree->members[i].process);
        free(tree->members[i].path);
    }
    for (size_t i = 0; i < tree->problem_count; i++)
        free(tree->problems[i]);
    free(tree->members);
    free(tree->problems);
    *tree = (struct tree){0};
}

const struct member *tree_find(const struct tree *tree, int pid)
{
    for (size_t i = tree->count; i-- > 0;)
        if (tree->members[i].process.header.pid == pid)
            return &tree->members[i];
    return NULL;
}

bool is_fork_before_exec(const struct member *member)
{
    const struct process *process = &member->process;
    return member->state == PROCESS_REPLACED && (process->header.flags & JOURNAL_FORKED) &&
           process->totals.collections <= process->header.fallback_collections;
}
