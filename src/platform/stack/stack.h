/* Unwinds and scrubs the calling thread's native stack. Nothing here allocates or takes a lock. */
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

/* The roots that the program holds on this thread: its stack from `sp` up, and the callee-saved
 * registers, in the order of CALLEE_SAVED_REGISTERS. */
struct caller_context {
    uintptr_t sp;
    uintptr_t registers[CALLEE_SAVED_COUNT];
};

/* The thread as it was when it called `function` or, given NULL or a function that is not among
 * the nearest frames, when it called the library. False if the stack cannot be unwound. */
bool caller_context_of(const void *function, struct caller_context *program);

/* Who asked for memory: the innermost return address outside this library, the loader, and the C
 * and C++ libraries, since strdup or operator new says nothing about a program. `caller` is the
 * request's own return address, or NULL. It is returned if it qualifies, or if no frame does. */
const void *program_caller(const void *caller);

bool loader_holds(const void *address);

/* Stale pointers in dead stack frames keep garbage alive under a conservative collector. The
 * collector scans no deeper than its own frames, and those of Boehm 8.2 and Ruby 3.1 take less than
 * 1,800 bytes. To scrub more would be unsafe, since nothing can tell where a coroutine's stack
 * ends. This much is always there: libgc zeroes as much below its own allocations, Ruby keeps more
 * in reserve, and the frame of any signal is larger. */
#define SCRUB_BYTES 2048

/* Zeroes SCRUB_BYTES of dead stack below the caller, and the scratch registers, which a collector
 * may save there. Call it just before the collector, from a shallow frame. It is written in
 * assembly, because a compiler pads a frame, and a stale pointer survives in the padding. */
void scrub_dead_stack(void);

#endif
