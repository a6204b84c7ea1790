/* An extension of Guile. Bug: a list is referred to only from a malloc block. */
#include <libguile.h>
#include <stdlib.h>

static __attribute__((noinline)) void remember(SCM *holder)
{
    *holder = scm_cons(scm_from_int(1), scm_from_int(2));
}

void check_list(void)
{
    SCM *holder = malloc(sizeof *holder);

    if (!holder)
        return;
    remember(holder);
    scm_from_utf8_string("another object");
    if (!scm_is_eq(SCM_CDR(*holder), scm_from_int(2)))
        abort();
    free(holder);
}
