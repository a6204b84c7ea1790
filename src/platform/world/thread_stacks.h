/* Where glibc keeps each thread's stack and TLS. After the start, only a helper may call these.
 *
 * A thread's descriptor and its static TLS lie on either side of its thread pointer. On every
 * thread but the first, its stack lies just below them. This holds for glibc 2.34 and later. */
#ifndef GCSTRESS_PLATFORM_WORLD_THREAD_STACKS_H
#define GCSTRESS_PLATFORM_WORLD_THREAD_STACKS_H

#include <stdbool.h>
#include <stdint.h>

struct range {
    uintptr_t start, end;
};

static inline bool range_holds(struct range range, uintptr_t address)
{
    return address >= range.start && address < range.end;
}

void thread_stacks_start(void);

/* Empty for the first thread, whose stack is the kernel's, and for a thread that is not glibc's. */
struct range thread_stack(uintptr_t thread_pointer);

/* The static TLS and the descriptor, which holds the values of pthread keys. */
struct range thread_storage(uintptr_t thread_pointer);

/* Whether the part of a stack above its pointer holds the start of another stack, with live frames
 * below it: a coroutine's from makecontext, or a signal stack. */
bool stack_has_nested_stack(struct range part);

/* Lists the ids of glibc's threads, oldest first. While threads run, it may miss or repeat some. */
void listed_threads_each(void (*visit)(int tid));

/* Lists the dead parts of the stacks of threads that have ended. glibc keeps those stacks for
 * reuse, with stale pointers in them. */
void ended_threads_each(void (*visit)(struct range dead));

#endif
