/* Statically linked, so LD_PRELOAD has no effect on it. */
#include "check.h"

int main(void)
{
    churn(4 * MIB);
    return ok();
}
