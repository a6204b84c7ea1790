/* Shows how pointers left in dead stack frames keep garbage alive under a
 * conservative collector, and what zeroing the dead stack changes.
 * Build: cc -O2 stale_stack.c -lgc      Usage: stale_stack none|scrub|clear|live
 *   none   collect straight away
 *   scrub  zero the stack below the caller first
 *   clear  call GC_clear_stack first
 *   live   scrub, but from inside a live frame with an uninitialised buffer */
#include <gc.h>
#include <stdio.h>
#include <string.h>

enum { COUNT = 512 };
void *GC_clear_stack(void *);
static GC_hidden_pointer watch[COUNT];

static __attribute__((noinline)) void make_garbage(void)
{
    void *volatile local[COUNT];
    for (int i = 0; i < COUNT; i++) {
        local[i] = GC_MALLOC(32);
        watch[i] = GC_HIDE_POINTER(local[i]);
        GC_general_register_disappearing_link((void **)&watch[i], local[i]);
    }
}

static __attribute__((noinline)) void scrub(void)
{
    char area[16384];
    explicit_bzero(area, sizeof area);
}

static __attribute__((noinline)) void collect_under_buffer(void)
{
    char buffer[2048];
    __asm__ volatile("" : : "r"(buffer) : "memory");
    scrub();
    GC_gcollect();
    __asm__ volatile("" : : "r"(buffer) : "memory");
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "none";
    int wipe = !strcmp(mode, "scrub"), clear = !strcmp(mode, "clear");
    int live = !strcmp(mode, "live"), alive = 0;
    GC_INIT();
    GC_gcollect();
    make_garbage();
    if (wipe)
        scrub();
    if (clear)
        GC_clear_stack(NULL);
    if (live)
        collect_under_buffer();
    else
        GC_gcollect();
    for (int i = 0; i < COUNT; i++)
        alive += watch[i] != 0;
    printf("%s: %d of %d dead objects survived\n", mode, alive, COUNT);
    return 0;
}
