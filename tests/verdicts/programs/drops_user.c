/* Becomes the user nobody, as a server does, and then overflows a block in a forked worker. */
#include <grp.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { NOBODY = 65534 };

static volatile size_t size = 5;

int main(void)
{
    if (setgroups(0, NULL) != 0 || setgid(NOBODY) != 0 || setuid(NOBODY) != 0)
        return 1;
    if (fork() == 0) {
        volatile char *block = malloc(size);
        block[size] = 0;
        free((void *)block);
    }
    wait(NULL);
    return 0;
}
