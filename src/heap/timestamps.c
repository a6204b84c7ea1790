#include "heap/heap.h"

struct timestamps timestamps;

void timestamp_advance(_Atomic uint64_t *which, uint64_t clock)
{
    uint64_t known = timestamp(which);

    while (known < clock && !atomic_compare_exchange_weak_explicit(
                                which, &known, clock, memory_order_relaxed, memory_order_relaxed))
        continue;
}

uint64_t timestamp_now(const struct gcstress_event *point)
{
    uint64_t now = gcstress_bytes();

    return point != NULL && point->clock == now ? now - point->size : now;
}
