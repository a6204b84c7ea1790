/* Writes one byte past the end. */
#include "ways.h"

static void body()
{
    churn(churned);
    char *block = obtain();
#ifdef FIXED
    block[size - 1] = '\0';
#else
    block[size] = '\0';
#endif
    churn(churned);
    give_back(block);
}
