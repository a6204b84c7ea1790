/* The calling thread's native stack. Nothing here allocates or takes a lock. */
#ifndef GCSTRESS_PLATFORM_STACK_H
#define GCSTRESS_PLATFORM_STACK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The innermost return address outside the library that `wanted` accepts, among the first `depth`
 * of them, or NULL. */
const void *stack_find(bool (*wanted)(const void *address, void *data), void *data, size_t depth);

/* Stores up to `depth` return addresses outside the library, innermost first; returns how many. */
size_t stack_capture(const void **frames, size_t depth);

enum { KEPT_REGISTERS = 6 };

/* All that the program still holds on this thread: its stack from `pointer` up, and rbx, rbp and
 * r12 to r15, which a call keeps. */
struct stack_edge {
    uintptr_t pointer;
    uintptr_t registers[KEPT_REGISTERS];
};

/* The thread as it was when it called `function` or, given NULL or a function that is not among
 * the nearest frames, when it called the library. False if the stack cannot be unwound. */
bool stack_edge(const void *function, struct stack_edge *edge);

#endif
