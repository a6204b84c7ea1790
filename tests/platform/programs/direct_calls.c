/* As a preload, hooks the calls that an executable makes to its own functions. Built with
 * -DPROGRAM, it is that executable, which lies out of a direct call's reach of any library. */
#include <stdio.h>

#ifdef PROGRAM
__attribute__((noinline)) int replaced(void)
{
    fflush(stdout);
    return 1;
}

__attribute__((noinline)) double entered(long a, long b, long c, long d, long e, long f, long g,
                                         long h, long on_stack, double x, double y)
{
    fflush(stdout);
    return (double)(a + b + c + d + e + f + g + h + on_stack) + x / y;
}

int main(void)
{
    printf("%d %.2f\n", replaced(), entered(1, 2, 4, 8, 16, 32, 64, 128, 256, 1, 4));
    return 0;
}
#else
#include "platform/elf/hook.h"
#include "platform/elf/thunk.h"

static int replacement(void)
{
    return 2;
}

static void on_entry(struct call *call)
{
    /* This changes every argument register, which the thunk must put back. */
    fprintf(stderr, "%d %d %d %d %d %d %d %f %f\n", 9, 9, 9, 9, 9, 9, 9, 9.0, 9.0);
    call->arguments[0] += 1000;
}

__attribute__((constructor)) static void start(void)
{
    static struct hook hooks[] = {
        {.name = "absent", .on_entry = on_entry},
        {.name = "replaced", .replacement = (any_fn *)replacement},
        {.name = "entered", .on_entry = on_entry},
    };
    struct module program;

    module_at(symbol_first("replaced"), &program);
    hooks_resolve(hooks, COUNT_OF(hooks), &program);
    printf("%zu imports, ", hooks_apply(hooks, COUNT_OF(hooks), &program));
    printf("%zu calls, ", direct_calls_redirect(hooks, COUNT_OF(hooks), &program));
    printf("bound: %d %d %d\n", hooks[0].is_bound, hooks[1].is_bound, hooks[2].is_bound);

    bool early = thunks_ran_out();
    while (thunk_new(NULL, NULL))
        early |= thunks_ran_out();
    printf("ran out: %d, then %d\n", early, thunks_ran_out());
}
#endif
