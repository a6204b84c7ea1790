/* Faults that take more than a block and a write, and correct uses that come close to one. */
#include "scenes.h"

#include <dlfcn.h>
#include <malloc.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>

/* NOLINTBEGIN(clang-analyzer-*,bugprone-*): the faults are the point */
static char *volatile kept;

static void overflow_never_freed(void)
{
    kept = malloc(40);
    kept[45] = 1;
}

static void overflow_before_bare_exit(void)
{
    overflow_never_freed();
    _exit(0);
}

static void overflow_into_the_allocator(void)
{
    kept = memset(malloc(10), 'o', 200);
    free(malloc(1000));
}

static void make_row(char *row[3])
{
    for (size_t i = 0; i < 3; i++)
        row[i] = malloc(i == 0 ? 20 : 24);
    CHECK(row[0] < row[1] && row[1] < row[2] && row[2] < row[0] + 200);
}

static void overflow_through_live_blocks(void)
{
    char *row[3];

    make_row(row);
    memset(row[0], 'o', (size_t)(row[2] - row[0]) + 25);
    free(row[2]);
}

static void overflow_into_freed_block(void)
{
    char *row[3];

    make_row(row);
    free(row[1]);
    memset(row[0], 'o', (size_t)(row[1] - row[0]) + 1);
    churn(20 * MIB);
}

static void overflow_of_empty_block(void)
{
    kept = malloc(0);
    kept[0] = 1;
}

static void overflow_copied_from_overread(void)
{
    char *from = calloc(32, 1);

    free(memcpy(malloc(32), from, 40));
}

static void overflow_before_resize(void)
{
    kept = malloc(MIB);
    kept[MIB] = 1;
    kept = realloc(kept, MIB + 1);
}

static void overflow_after_shrinking(void)
{
    kept = realloc(malloc(MIB), MIB - 100);
    kept[MIB - 100] = 1;
}

static void write_through_stale_realloc(void)
{
    char *old = malloc(100);

    kept = realloc(old, 101);
    old[7] = 0;
}

static void realloc_after_free(void)
{
    free(kept = malloc(56));
    kept = realloc(kept, 64);
}

static void overflow_in_child(void)
{
    int status;

    kept = malloc(72);
    if (fork() == 0) {
        kept[72] = 1;
        exit(0);
    }
    CHECK(wait(&status) > 0 && WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT);
}

/* No handler tells the library of this child, which allocates nothing. */
static void double_free_in_bare_child(void)
{
    kept = malloc(72);
    if (_Fork() == 0) {
        free(kept);
        free(kept);
    }
    wait(NULL);
}

static void on_abort(int number)
{
    free(malloc((size_t)number));
    _exit(42);
}

static void handler_allocates(void)
{
    signal(SIGABRT, on_abort);
    overflow_never_freed();
    points(100);
    free(kept);
}

/* Damages the first block, which the check has passed in its present lap, and prints the clock. */
static void overflow_behind_the_check(void)
{
    uint64_t (*clock)(void) = dlsym(RTLD_DEFAULT, "gcstress_bytes");

    kept = malloc(40);
    churn(4 * MIB);
    kept[40] = 1;
    dprintf(1, "%ju", (uintmax_t)clock());
    churn(200 * MIB);
}

static void new_and_freed_bytes_are_filled(void)
{
    CHECK(filled(kept = malloc(100), 0xc8, 100));
    free(kept);
    CHECK(filled(kept, 0xd8, 100));
}

static void usable_size_is_all_writable(void)
{
    for (size_t size = 0; size < 300; size++) {
        kept = malloc(size);
        CHECK(malloc_usable_size(kept) >= size);
        free(memset(kept, 0, malloc_usable_size(kept)));
    }
}

static void foreign_blocks_are_freed(void)
{
    extern void *__libc_malloc(size_t size);

    free(__libc_malloc(100));
    kept = realloc(memset(__libc_malloc(100), 'f', 100), 5000);
    CHECK(filled(kept, 'f', 100));
    free(kept);
    CHECK(malloc_usable_size(kept = __libc_malloc(100)) >= 100);
}

/* Copying at each step would take hours. */
static void large_block_grows_by_small_steps(void)
{
    for (size_t size = 1; size < 64 * MIB; size += 500) {
        kept = realloc(kept, size);
        kept[size - 1] = 'g';
    }
    for (size_t size = 1; size < 64 * MIB; size += 500)
        CHECK(kept[size - 1] == 'g');
}

static void freed_with_its_guard_page(void)
{
    CHECK((kept = valloc(64 * MIB)) && mprotect(kept, 4096, PROT_NONE) == 0);
    free(kept);
    points(3);
}

static void quarantine_keeps_to_its_limit(void)
{
    for (int i = 0; i < 100; i++)
        free(memset(malloc(i % 10 ? MIB : 20 * MIB), 1, i % 10 ? MIB : 20 * MIB));
    churn(200 * MIB);
    CHECK(peak_kib() < 100 << 10);
}

static void quarantine_yields_when_memory_runs_out(void)
{
    CHECK(setrlimit(RLIMIT_AS, &(struct rlimit){1500 * MIB, 1500 * MIB}) == 0);
    for (int i = 0; i < 5; i++) {
        CHECK((kept = malloc(800 * MIB)));
        free(kept);
    }
}
/* NOLINTEND(clang-analyzer-*,bugprone-*) */

PLAY(SCENE(overflow_never_freed), SCENE(overflow_into_the_allocator),
     SCENE(overflow_through_live_blocks), SCENE(overflow_into_freed_block),
     SCENE(overflow_before_bare_exit), SCENE(overflow_of_empty_block),
     SCENE(overflow_copied_from_overread), SCENE(overflow_before_resize),
     SCENE(overflow_after_shrinking), SCENE(write_through_stale_realloc), SCENE(realloc_after_free),
     SCENE(overflow_in_child), SCENE(double_free_in_bare_child), SCENE(handler_allocates),
     SCENE(overflow_behind_the_check), SCENE(new_and_freed_bytes_are_filled),
     SCENE(usable_size_is_all_writable), SCENE(foreign_blocks_are_freed),
     SCENE(large_block_grows_by_small_steps), SCENE(freed_with_its_guard_page),
     SCENE(quarantine_keeps_to_its_limit), SCENE(quarantine_yields_when_memory_runs_out))
