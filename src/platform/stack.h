/* The calling thread's native stack. Nothing here allocates or takes a lock. */
#ifndef GCSTRESS_PLATFORM_STACK_H
#define GCSTRESS_PLATFORM_STACK_H

#include <stdbool.h>
#include <stddef.h>

/* The innermost return address outside the library that `wanted` accepts, among the first `depth`
 * of them, or NULL. */
const void *stack_find(bool (*wanted)(const void *address, void *data), void *data, size_t depth);

/* Stores up to `depth` return addresses outside the library, innermost first; returns how many. */
size_t stack_capture(const void **frames, size_t depth);

#endif
