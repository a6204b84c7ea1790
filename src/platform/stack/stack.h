/* The calling thread's native stack. Nothing here allocates or takes a lock. */
#ifndef GCSTRESS_PLATFORM_STACK_STACK_H
#define GCSTRESS_PLATFORM_STACK_STACK_H

#include "platform/arch/frame.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The innermost return address outside the library that `wanted` accepts, among the first `depth`
 * of them, or NULL. */
const void *stack_find(bool (*wanted)(const void *address, void *data), void *data, size_t depth);

/* Stores up to `depth` return addresses outside the library, innermost first; returns how many.
 * `start` comes from STACK_START. The nearer that is to the library's entry, the less there is to
 * unwind. */
size_t stack_capture(const struct stack_start *start, const void **frames, size_t depth);

/* All that the program still holds on this thread: its stack from `pointer` up, and the registers
 * that a call keeps, in the order of KEPT_REGISTER_NUMBERS. */
struct stack_edge {
    uintptr_t pointer;
    uintptr_t registers[KEPT_REGISTERS];
};

/* The thread as it was when it called `function` or, given NULL or a function that is not among
 * the nearest frames, when it called the library. False if the stack cannot be unwound. */
bool stack_edge(const void *function, struct stack_edge *edge);

#endif
