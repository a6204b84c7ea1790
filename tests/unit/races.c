/* The clock and the callback's slot under threads, with no malloc of ours, for ThreadSanitizer.
 * A callback's data is plain memory, so a call that overlapped its `stop` would be a race. */
#include "core/callback.h"
#include "core/clock.h"
#include "programs/check.h"

#include <pthread.h>

enum { THREADS = 4, REQUESTS = 60000, FACTOR = 2048 };

static _Atomic uint64_t multiples, bytes, stops;
static _Atomic int running = THREADS;

static void collect(const struct gcstress_event *event, void *armed)
{
    CHECK(*(bool *)armed);
    multiples += event->crossed;
}

static void stop(void *armed)
{
    *(bool *)armed = false;
    free(armed);
    stops++;
}

static void swap(void)
{
    bool *armed = malloc(sizeof *armed);

    CHECK(armed);
    *armed = true;
    CHECK(callback_swap(collect, stop, armed, false));
}

static void *request(void *unused)
{
    struct journal_totals totals = {0};
    struct lease *lease = lease_new(&totals);
    uint64_t sum = 0;

    for (uint64_t i = 0; i < REQUESTS; i++) {
        uint64_t size = i % 97;
        struct point point = {.event.size = size};

        if (!lease_spend(lease, size))
            clock_charge(lease, size, &point);
        sum += size;
        if (point.event.crossed != 0) {
            struct callback *callback = callback_acquire();

            callback_run(callback, &point.event);
            callback_release(callback);
        }
    }
    lease_free(lease);
    CHECK(totals.bytes == sum && totals.allocations == REQUESTS);
    bytes += sum;
    running--;
    return unused;
}

int main(void)
{
    pthread_t threads[THREADS];
    uint64_t swaps = 0, last = 0;

    clock_restart();
    clock_set_factor(FACTOR);
    swap();
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_create(&threads[i], NULL, request, NULL) == 0);
    for (; running > 0; swaps++) {
        uint64_t now = clock_read();

        CHECK(now >= last);
        last = now;
        swap();
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    CHECK(clock_read() == bytes && multiples == bytes / FACTOR && stops == swaps);
    return ok();
}
