/* Keeps blocks alive from each kind of root. A block's size tells which. */
#include "scenes.h"

#include <stdatomic.h>
#include <sys/mman.h>

struct table {
    long unused[3];
    char **rows;
};

static struct {
    long unused[2];
    struct table *table;
} registry;

static void **list;
static __thread void *in_tls;
static atomic_int ready, done;

static void *hold_on_stack(void *unused)
{
    pthread_setname_np(pthread_self(), "keeper");

    void *volatile on_stack = malloc(70000);
    in_tls = malloc(60000);
    ready++;
    while (!done)
        usleep(1000);
    free(on_stack);
    free(in_tls);
    return unused;
}

/* NOLINTBEGIN(clang-analyzer-unix.Malloc): the pointer is hidden on purpose */
static void *hold_in_register(void *unused)
{
    static volatile uintptr_t hidden;

    hidden = ~(uintptr_t)malloc(50000);
    points(1);
#ifdef __aarch64__
    __asm__ volatile("mvn x23, %2; 1: ldxr w9, %0; add w9, w9, 1; stxr w10, w9, %0; cbnz w10, 1b;"
                     "2: ldr w9, %1; cbz w9, 2b"
                     : "+Q"(ready)
                     : "m"(done), "r"(hidden)
                     : "x9", "x10", "x23");
#else
    __asm__ volatile("mov %2, %%r13; not %%r13; lock incl %0; 1: pause; cmpl $0, %1; je 1b"
                     : "+m"(ready)
                     : "m"(done), "m"(hidden)
                     : "r13", "cc");
#endif
    free((void *)~hidden);
    return unused;
}
/* NOLINTEND(clang-analyzer-unix.Malloc) */

int main(void)
{
    void **mapped = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    registry.table = calloc(1, sizeof *registry.table); /* table */
    registry.table->rows = calloc(8, sizeof(char *));   /* rows */
    registry.table->rows[5] = malloc(90000);            /* row */
    registry.table->rows[5] += 9;
    registry.table->rows[6] = malloc(1000);
    *mapped = malloc(40000);
    list = calloc(1, 80000); /* tail */
    for (int i = 0; i < 99; i++) {
        void **node = calloc(2, sizeof *node);

        node[1] = list;
        list = node;
    }

    pthread_t threads[] = {start(hold_on_stack, NULL), start(hold_in_register, NULL)};
    while (ready < 2)
        usleep(1000);
    free(malloc(MIB));
    done = 1;
    pthread_join(threads[0], NULL);
    pthread_join(threads[1], NULL);
    return ok();
}
