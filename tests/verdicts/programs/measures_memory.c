/* A correct program that expects freed memory to be given back at once. */
#include <malloc.h>
#include <stdlib.h>

int main(void)
{
    free(malloc(1));

    size_t before = mallinfo2().uordblks;
    for (int i = 0; i < 100; i++) {
        char *volatile block = malloc(5000);
        free(block);
    }
    return mallinfo2().uordblks != before;
}
