/* Frees a block twice, with other blocks of its size in between. */
#include "ways.h"

static void body()
{
    char *block = obtain();
    give_back(block); /* first */
    for (int i = 0; i < 20; i++)
        give_back(obtain());
#ifndef FIXED
    give_back(block); /* NOLINT(clang-analyzer-*) second */
#endif
}
