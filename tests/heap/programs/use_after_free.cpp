/* Writes one byte in the middle of a freed block. */
#include "ways.h"

static void body()
{
    churn(churned);
    char *block = obtain();
#ifdef FIXED
    block[size / 2] = 'x';
    give_back(block);
#else
    give_back(block);
    block[size / 2] = 'x'; /* NOLINT(clang-analyzer-*) */
#endif
    churn(churned);
}
