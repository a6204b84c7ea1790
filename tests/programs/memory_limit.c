/* Limits its address space to what a small program needs, and allocates within that. */
#include "check.h"
#include <sys/resource.h>

int main(void)
{
    CHECK(setrlimit(RLIMIT_AS, &(struct rlimit){48 * MIB, 48 * MIB}) == 0);
    churn(4 * MIB);

    void *block = malloc(MIB);
    CHECK(block);
    free(block);
    return ok();
}
