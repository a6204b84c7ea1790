/* Runs a function while every other thread of the process stands still.
 *
 * A helper stops them with ptrace, which takes no signal from the program and works on a thread
 * that blocks them all. One thread at a time may use this. */
#ifndef GCSTRESS_PLATFORM_WORLD_WORLD_H
#define GCSTRESS_PLATFORM_WORLD_WORLD_H

#include "platform/stack/stack.h"

/* DWARF numbers the general registers from 0, then rip, then xmm0 to xmm15. */
enum { GENERAL_REGISTERS = 16, FIRST_VECTOR_REGISTER = 17, VECTOR_WORDS = 32 };

struct stopped_thread {
    int tid;
    bool traced;
    uintptr_t sp, thread_pointer;
    uintptr_t dead_below;                                  /* sp, less the red zone if it has one */
    uintptr_t registers[GENERAL_REGISTERS + VECTOR_WORDS]; /* in DWARF's order */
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
