/* Writes one byte past a block, which an ordinary heap lets pass. -DFIXED mends it. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef FIXED
enum { SIZE = sizeof "hello" };
#else
enum { SIZE = sizeof "hello" - 1 };
#endif

int main(void)
{
    for (int i = 0; i < 2000; i++) {
        char *volatile block = malloc(100);
        free(block);
    }

    char *volatile word = malloc(SIZE);
    puts(strcpy(word, "hello"));
    free(word);
    return 0;
}
