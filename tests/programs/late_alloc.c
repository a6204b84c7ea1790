/* Allocates in an atexit handler, in a library destructor, and in the final stdio
   flush that follows every exit handler. */
#include "check.h"

extern void (*early_on_unload)(void);
static char *carried;
static int steps;

static void step(void)
{
    churn(2 * MIB);
    carried = realloc(carried, 1000 * (size_t)(++steps + 1));
    CHECK(carried && filled(carried, 'c', 1000));
}

static ssize_t last_flush(void *cookie, const char *buf, size_t n)
{
    (void)cookie, (void)buf;
    step();
    free(carried);
    CHECK(steps == 3 && ok() == 0);
    return (ssize_t)n;
}

int main(void)
{
    carried = memset(malloc(1000), 'c', 1000);
    CHECK(atexit(step) == 0);
    early_on_unload = step;
    FILE *f = fopencookie(NULL, "w", (cookie_io_functions_t){.write = last_flush});
    CHECK(f && fputs("pending", f) >= 0);
    return 0;
}
