/* Usage: callback_read slot|rwlock THREADS
 * Prints the nanoseconds that it takes to get the current callback, and to let go of it. */
#include "core/callback.h"
#include "timing.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { READS = 2000000 };

static pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;
static struct callback *volatile locked;

static void collect(const struct gcstress_event *event, void *data)
{
    (void)event, (void)data;
}

static void *read_slot(void *unused)
{
    for (int i = 0; i < READS; i++) {
        struct callback *callback = callback_acquire();

        callback->collect(NULL, callback->data);
        callback_release(callback);
    }
    return unused;
}

static void *read_locked(void *unused)
{
    for (int i = 0; i < READS; i++) {
        pthread_rwlock_rdlock(&lock);
        locked->collect(NULL, locked->data);
        pthread_rwlock_unlock(&lock);
    }
    return unused;
}

int main(int argc, char **argv)
{
    pthread_t other;

    if (argc != 3 || !callback_swap(collect, NULL, NULL, false))
        return 2;
    locked = current_callback;

    void *(*reader)(void *) = strcmp(argv[1], "slot") == 0 ? read_slot : read_locked;
    bool two = atoi(argv[2]) == 2;
    double started = now_ns();
    if (two && pthread_create(&other, NULL, reader, NULL) != 0)
        return 1;
    reader(NULL);
    if (two)
        pthread_join(other, NULL);
    printf("%.2f\n", (now_ns() - started) / READS);
    return 0;
}
