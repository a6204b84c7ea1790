/* Its first thread ends. The other then says so, and waits for a line. */
#include <pthread.h>
#include <stdio.h>

static void *outlive(void *first)
{
    pthread_join(*(pthread_t *)first, NULL);
    puts("alone");
    fflush(stdout);
    getchar();
    return NULL;
}

int main(void)
{
    static pthread_t first, second;
    first = pthread_self();
    pthread_create(&second, NULL, outlive, &first);
    pthread_exit(NULL);
}
