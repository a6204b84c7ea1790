/* Allocates before any constructor, and prints how many multiples its callback has been told of.
 * Given an argument, it sets a callback of its own for a while. Also built as a library. */
#include "gcstress.h"
#include "programs/check.h"

#include <dlfcn.h>

static uint64_t named_multiples, own_multiples;

void on_point(const struct gcstress_event *event, void *data)
{
    *(data ? (uint64_t *)data : &named_multiples) += event->crossed;
}

__attribute__((destructor)) static void print(void)
{
    char line[64];

    if (named_multiples + own_multiples > 0)
        CHECK(write(1, line, sprintf(line, "%lu %lu\n", named_multiples, own_multiples)) > 0);
}

#ifndef LIBRARY
static void before_everything(void)
{
    free(malloc(5000));
    free(malloc(2000));
}

__attribute__((section(".preinit_array"), used)) static void (*hook)(void) = before_everything;

int main(int argc, char **argv)
{
    __typeof__(gcstress_set_callback) *set = dlsym(RTLD_DEFAULT, "gcstress_set_callback");

    (void)argv;
    if (set && argc > 1)
        set(on_point, NULL, &own_multiples);
    free(malloc(1000));
    if (set && argc > 1)
        set(NULL, NULL, NULL);
    free(malloc(2000));
    return 0;
}
#endif
