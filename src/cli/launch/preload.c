#include "cli/launch/preload.h"

#include "cli/base/fail.h"
#include "cli/base/files.h"
#include "cli/launch/executable.h"
#include "core/quantity.h"
#include "platform/text.h"

#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

const char *const allocator_names[] = {"glibc", "jemalloc", "tcmalloc", "mimalloc", NULL};

static const struct {
    const char *name, *file;
} allocator_files[] = {
    {"jemalloc", "libjemalloc.so.2"}, {"tcmalloc", "libtcmalloc_minimal.so.4"},
    {"tcmalloc", "libtcmalloc.so.4"}, {"mimalloc", "libmimalloc.so.3"},
    {"mimalloc", "libmimalloc.so.2"},
};

static char *own_path(void)
{
    char *path = realpath("/proc/self/exe", NULL);
    if (path == NULL)
        fail("cannot tell where this command lies: /proc/self/exe: %m");
    return path;
}

/* Takes over an absolute path. If LD_PRELOAD cannot hold its characters, returns a link to it. */
static char *preloadable_path(char *path)
{
    if (strpbrk(path, UNPRELOADABLE_CHARACTERS) == NULL)
        return path;
    char *folder = temporary_folder();
    if (strpbrk(folder, UNPRELOADABLE_CHARACTERS) != NULL) {
        free(folder);
        folder = temporary_folder_in(P_tmpdir);
    }
    char *link = formatted("%s/%s", folder, path_name(path));
    for (char *bad = link; (bad = strpbrk(bad, UNPRELOADABLE_CHARACTERS)) != NULL;)
        *bad = '_';
    /* A child may become another user. */
    if (symlink(path, link) != 0 || chmod(folder, 0711) != 0)
        fail("LD_PRELOAD cannot carry the path '%s', and a link to it failed: %m", path);
    free(folder);
    free(path);
    return link;
}

/* The way from one absolute folder to another, such as "../lib/". */
static char *relative_path(const char *from, const char *to)
{
    struct memstream output;
    FILE *way = memstream_open(&output);
    for (bool shared = true; *(from += strspn(from, "/")) != '\0';) {
        size_t length = strcspn(from, "/");
        to += strspn(to, "/");
        shared = shared && strcspn(to, "/") == length && strncmp(from, to, length) == 0;
        if (shared)
            to += length;
        else
            fputs("../", way);
        from += length;
    }
    fprintf(way, "%s/", to);
    return memstream_close(&output);
}

static char *find_library(void)
{
    char *folder = own_path();
    *strrchr(folder, '/') = '\0';
    char *way = relative_path(BINDIR, LIBDIR);
    char *places[] = {
        formatted("%s/.libs/" LIBRARY_NAME, folder), /* the build tree */
        formatted("%s/" LIBRARY_NAME, folder),       /* inside .libs, behind libtool's wrapper */
        formatted("%s/%s" LIBRARY_NAME, folder, way),
        formatted("%s/" LIBRARY_NAME, LIBDIR),
    };
    char *found = NULL;
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        if (found == NULL && access(places[i], R_OK) == 0)
            found = realpath(places[i], NULL);
        free(places[i]);
    }
    if (found == NULL)
        fail("cannot find " LIBRARY_NAME " in %s/%s or in %s; keep the command and the library "
             "together, as `make install` leaves them",
             folder, way, LIBDIR);
    free(way);
    free(folder);
    return found;
}

const char *library_to_preload(void)
{
    static char *library;
    if (library == NULL)
        library = preloadable_path(find_library());
    return library;
}

/* Has the loader list what it would load, as ldd does. dlopen cannot tell: it refuses jemalloc. */
static char *loader_listing(const char *preload)
{
    const char *search = getenv("LD_LIBRARY_PATH");
    char *arguments[] = {own_path(), NULL};
    char *environment[] = {"LD_TRACE_LOADED_OBJECTS=1", formatted("LD_PRELOAD=%s", preload),
                           formatted("LD_LIBRARY_PATH=%s", search != NULL ? search : ""), NULL};
    int ends[2];
    pid_t pid;
    posix_spawn_file_actions_t actions;
    if (pipe2(ends, O_CLOEXEC) != 0 || posix_spawn_file_actions_init(&actions) != 0 ||
        posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO) != 0 ||
        posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0) != 0 ||
        posix_spawn(&pid, arguments[0], &actions, NULL, arguments, environment) != 0)
        fail("cannot ask the loader for %s: %m", preload);
    close(ends[1]);

    struct memstream output;
    FILE *in = checked(fdopen(ends[0], "r")), *listing = memstream_open(&output);
    for (int byte; (byte = fgetc(in)) != EOF;)
        fputc(byte, listing);
    fclose(in);
    waitpid(pid, NULL, 0);
    posix_spawn_file_actions_destroy(&actions);
    free(arguments[0]);
    free(environment[1]);
    free(environment[2]);
    return memstream_close(&output);
}

/* The absolute path of what the loader preloads for a name or a carriable path, or NULL.
 * It lists "\tNAME => PATH (0xADDRESS)", or "\tPATH (0xADDRESS)". */
static char *path_as_loaded(const char *name)
{
    char *listing = loader_listing(name), *start = formatted("\t%s ", name), *path = NULL;
    char *line = strstr(listing, start), *address = line != NULL ? strstr(line, " (0x") : NULL;
    if (address != NULL) {
        *address = '\0';
        const char *arrow = strstr(line, " => ");
        path = absolute_path(arrow != NULL ? arrow + strlen(" => ") : name);
    }
    free(start);
    free(listing);
    return path;
}

static char *find_allocator(const char *typed)
{
    const char *word = typed, *missing = NULL;
    size_t length = trim_spaces(&word, strlen(typed));
    if (length == 0 || is_word(word, length, "glibc"))
        return NULL;

    char *found = NULL;
    for (size_t i = 0; i < COUNT_OF(allocator_files) && found == NULL; i++) {
        if (is_word(word, length, allocator_files[i].name)) {
            missing = allocator_files[i].file;
            found = path_as_loaded(missing);
        }
    }
    if (found == NULL && missing != NULL)
        fail("--allocator: cannot find %s; install %.*s, or give the path of its library", missing,
             (int)length, word);

    if (found == NULL) {
        char *name =
            access(typed, F_OK) == 0 ? preloadable_path(absolute_path(typed)) : copy_of(typed);
        found = path_as_loaded(name);
        free(name);
    }
    if (found == NULL)
        fail("--allocator='%s': expected glibc, jemalloc, tcmalloc, mimalloc, or a shared library "
             "that can be loaded",
             typed);
    if (!defines_malloc(found))
        fail("--allocator='%s': %s defines no malloc", typed, found);
    return preloadable_path(found);
}

const char *allocator_to_preload(const char *typed)
{
    static char *asked, *answer;
    if (typed == NULL)
        return NULL;
    if (asked == NULL || strcmp(asked, typed) != 0) {
        free(asked);
        asked = copy_of(typed);
        answer = find_allocator(typed);
    }
    return answer;
}
