/* What purge and poison do to memory, and where the summary must not go. */
#include "scenario.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>

enum { BLOCKS = 2048, BLOCK_BYTES = 60000 };

/* Frees 120 MB behind a live block, reaches a point, and prints the pages that are still resident.
 */
static void resident(void)
{
    static char *blocks[BLOCKS];
    int pages = 0;

    for (int i = 0; i < BLOCKS; i++)
        blocks[i] = memset(malloc(BLOCK_BYTES), 1, BLOCK_BYTES);
    for (int i = 0; i < BLOCKS - 1; i++)
        free(blocks[i]);
    gcstress_set_factor(1);
    gcstress_account(1);
    gcstress_set_factor(0);
    for (int i = 0; i < BLOCKS - 1; i++) {
        unsigned char state = 0;

        mincore((void *)(((uintptr_t)blocks[i] + BLOCK_BYTES / 2) & -(uintptr_t)getpagesize()), 1,
                &state);
        pages += state & 1;
    }
    dprintf(1, "%d\n", pages);
}

/* Prints a byte of a block that was freed, and of one that realloc gave up. */
static void dead_bytes(void)
{
    unsigned char *volatile freed = memset(malloc(200), 1, 200);
    unsigned char *volatile moved = memset(malloc(300), 1, 300);
    void *fence = malloc(300), *grown = realloc(moved, 5000);

    free(freed);
    CHECK(filled(grown, 1, 300));
    dprintf(1, "%x %x\n", freed[100], moved[100]); // NOLINT(clang-analyzer-unix.Malloc)
    free(grown);
    free(fence);
}

static void frees_twice(void)
{
    void *volatile block = malloc(200);

    free(block);
    free(block); // NOLINT(clang-analyzer-unix.Malloc)
}

/* Writes to a file of its own under the number of stderr. */
static void reuses_stderr(void)
{
    close(2);
    CHECK(open("own-file", O_WRONLY | O_CREAT, 0600) == 2);
}

/* CLOSE_FIRST. A daemon that has closed stderr has no copy of it, whoever made the call. */
static void forks_and_closes_stderr(void)
{
    struct stat was, file;
    int status;

    CHECK(fstat(2, &was) == 0 && (!numbers[0] || fclose(stderr) == 0));
    if (fork() == 0) {
        if (!numbers[0])
            fclose(stderr);
        for (int descriptor = 2; descriptor < 256; descriptor++)
            if (fstat(descriptor, &file) == 0 && file.st_ino == was.st_ino)
                _exit(1);
        _exit(0);
    }
    CHECK(wait(&status) > 0 && status == 0);
}

static void *(*volatile from_table)(const char *, int) = dlopen;

/* THROUGH_TABLE */
static void loads_library(void)
{
    CHECK(from_table == dlopen);
    gcstress_set_callback(remember, NULL, NULL);
    request(100);
    dprintf(1, "%d ", events > 0);
    CHECK((numbers[0] ? from_table : dlopen)("libm.so.6", RTLD_NOW));
    events = 0;
    request(100);
    dprintf(1, "%d\n", events > 0);
}

static void idle_callback(void)
{
    request(100);
    gcstress_set_callback(remember, NULL, NULL);
}

static void one_calloc(void)
{
    free(calloc(10, 100));
}

SCENARIOS(SCENARIO(idle_callback), SCENARIO(one_calloc), SCENARIO(resident), SCENARIO(dead_bytes),
          SCENARIO(frees_twice), SCENARIO(reuses_stderr), SCENARIO(forks_and_closes_stderr),
          SCENARIO(loads_library))
