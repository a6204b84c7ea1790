/* Runs a function while every other thread of the process stands still.
 *
 * A helper stops them with ptrace, which takes no signal from the program and works on a thread
 * that blocks them all. One thread at a time may use this. */
#ifndef GCSTRESS_PLATFORM_WORLD_WORLD_H
#define GCSTRESS_PLATFORM_WORLD_WORLD_H

#include "platform/arch/arch.h"
#include "platform/stack/stack.h"

/* XSAVE's area as far as zmm31. A memmove keeps a part of what it moves only in those registers. */
enum { VECTOR_WORDS = 2688 / 8 };

struct stopped_thread {
    int tid;
    bool traced;
    uintptr_t sp, thread_pointer;
    uintptr_t dead_below;                                  /* sp, less the red zone if it has one */
    uintptr_t registers[GENERAL_REGISTERS + VECTOR_WORDS]; /* in DWARF's order, then the vectors */
};

struct world {
    struct stopped_thread *threads; /* the calling one first */
    size_t count;
    int process;
};

/* Runs `work` in the helper, with the calling thread as `edge` describes it. Returns NULL if all of
 * it ran, and else the reason, as a clause. */
const char *world_stop(const struct stack_edge *edge, void (*work)(const struct world *world));

#endif
