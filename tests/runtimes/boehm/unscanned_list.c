/* An extension of Guile. Bug: a list is referred to only from a malloc block. */
#include <stdlib.h>

/* The little of libguile.h that this needs. */
typedef void *SCM;
SCM scm_from_int32(int number);
SCM scm_from_utf8_string(const char *text);
SCM scm_list_1(SCM first);

static __attribute__((noinline)) void remember(SCM *holder)
{
    *holder = scm_list_1(scm_from_int32(7));
}

void check_list(void)
{
    SCM *holder = malloc(sizeof *holder);

    if (!holder)
        return;
    remember(holder);
    scm_from_utf8_string("another object");
    if (*(SCM *)*holder != scm_from_int32(7))
        abort();
    free(holder);
}
