/* The state of a thread that ptrace has stopped, and the system call that it may have been in.
 *
 * The kernel restarts most calls after a stop. It fails others with EINTR, such as epoll_wait, and
 * cuts a long write short, which the program must not see. So where the kernel keeps the arguments,
 * the thread is sent into a stub that repeats or finishes the call, and then returns the whole
 * result to the caller.
 *
 * A timeout starts afresh in the stub, so a thread that was stopped there again and again would
 * never wake. It is therefore left running: its registers are saved on its stack, and the stub does
 * not return while a flag, the gate, is closed. */
#ifndef GCSTRESS_PLATFORM_ARCH_STOPPED_THREAD_H
#define GCSTRESS_PLATFORM_ARCH_STOPPED_THREAD_H

#include "platform/arch/arch.h"

#include <stdbool.h>

/* A memmove keeps a part of what it moves only in vector registers, so those are roots too. */
#ifdef __x86_64__
enum { VECTOR_WORDS = 2688 / 8 }; /* XSAVE's area, as far as zmm31 */
#else
enum { VECTOR_WORDS = (32 * 16 + 16 + 32 * 64) / 8 }; /* v0 to v31, a header, and z0 to z31 */
#endif

struct stopped_thread {
    int tid;
    bool traced;
    bool interrupted; /* the program will see its system call fail or end early */
    uintptr_t sp, thread_pointer;
    uintptr_t dead_below;                                  /* sp, less the red zone if it has one */
    uintptr_t registers[GENERAL_REGISTERS + VECTOR_WORDS]; /* in DWARF's order, then the vectors */
};

/* Fills in a thread that the caller traces and that has stopped, and resumes its call if need be.
 */
bool stopped_thread_read(struct stopped_thread *thread);

/* Whether a thread was sent into the stub and has not returned. It may have jumped out instead. */
bool resumed_call_is_pending(int tid);

/* Fills in a thread that sleeps in a system call, if that call is the stub's. */
bool resumed_call_read(struct stopped_thread *thread, uintptr_t pc, uintptr_t sp);

void resumed_calls_close_gate(void);
void resumed_calls_open_gate(void);

#endif
