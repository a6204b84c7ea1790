/* A linked library whose constructor runs before a preloaded library's and whose
   destructor runs after it. Both allocate, and so do its fork handlers. */
#include "check.h"
#include <pthread.h>

char *early_block;
int early_fork_calls;
void (*early_on_unload)(void);

static void around_fork(void)
{
    churn(MIB);
    early_fork_calls++;
}

__attribute__((constructor)) static void load(void)
{
    CHECK(pthread_atfork(around_fork, around_fork, around_fork) == 0);
    CHECK(posix_memalign((void **)&early_block, 256, 300000) == 0);
    memset(early_block, 'e', 300000);
    churn(2 * MIB);
}

__attribute__((destructor)) static void unload(void)
{
    if (early_on_unload)
        early_on_unload();
}
