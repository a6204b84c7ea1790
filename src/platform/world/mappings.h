/* What the kernel says of this process's memory. Only a helper may call these. */
#ifndef GCSTRESS_PLATFORM_WORLD_MAPPINGS_H
#define GCSTRESS_PLATFORM_WORLD_MAPPINGS_H

#include <stdbool.h>
#include <stdint.h>

struct mapping {
    uintptr_t start, end;
    bool readable, writable, shared;
    const char *name; /* a path, a word such as "[heap]", or "" */
};

/* Lists them in order of address. False if /proc cannot be read. */
bool mappings_each(void (*visit)(const struct mapping *mapping));

/* Call once in each helper, before the function below. */
void touched_pages_start(void);

/* Visits a range page by page, but for pages that were never touched: a read would only fill in
 * page tables, and a reservation can be terabytes long. */
void touched_pages_each(uintptr_t from, uintptr_t to, void (*visit)(uintptr_t from, uintptr_t to));

#endif
