/* Hides a stop by ptrace from a thread that was in a system call.
 *
 * The kernel restarts most calls by itself. It fails others with EINTR, such as epoll_wait, and
 * cuts a long write short. Those go on in a stub that then returns the whole result to the caller.
 *
 * A timeout starts again in the stub, so a thread must not be stopped there time after time. Nor
 * need it be: its registers are on its stack, and it cannot leave while the gate is closed. */
#ifndef GCSTRESS_PLATFORM_WORLD_RESUMED_CALL_H
#define GCSTRESS_PLATFORM_WORLD_RESUMED_CALL_H

#include "platform/arch/arch.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/user.h>

/* Takes the registers of a stopped thread, and returns whether it changed them. For a helper. */
bool resume_call(int tid, struct user_regs_struct *registers);

/* Whether a thread was sent into the stub and has not returned. It may have jumped out instead. */
bool resumed_call_is_pending(int tid);

/* For a thread that sleeps in a system call: whether that is the stub's. If so, this gives the
 * registers that the call keeps, with the stack pointer and the thread pointer. */
bool resumed_call_registers(uintptr_t pc, uintptr_t sp, struct user_regs_struct *registers);

void resumed_calls_close_gate(void);
void resumed_calls_open_gate(void);

#endif
