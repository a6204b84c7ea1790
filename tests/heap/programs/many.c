/* many BLOCKS CHURN: keeps that many blocks of 32 bytes in a list, allocates and frees CHURN bytes,
 * and prints its peak memory in KiB. */
#include "../../programs/check.h"

static void **volatile list;

int main(int count, char **words)
{

    CHECK(count == 3);
    for (long left = atol(words[1]); left > 0; left--) {
        void **node = malloc(32);

        *node = list;
        list = node;
    }
    churn((size_t)atol(words[2]));
    printf("%ld\n", peak_kib());
}
