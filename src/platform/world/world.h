/* Runs a function while every other thread of the process stands still.
 *
 * A helper stops them with ptrace, which takes no signal from the program and works on a thread
 * that blocks them all. One thread at a time may use this. */
#ifndef GCSTRESS_PLATFORM_WORLD_WORLD_H
#define GCSTRESS_PLATFORM_WORLD_WORLD_H

#include "platform/arch/stopped_thread.h"
#include "platform/elf/module.h"
#include "platform/stack/stack.h"

struct world {
    struct stopped_thread *threads; /* the calling one first */
    size_t count;
    int process;
};

/* Runs `work` in the helper, with the calling thread as `program` describes it. Returns NULL if all
 * of it ran, and else the reason, as a clause. */
const char *world_stop(const struct caller_context *program,
                       void (*work)(const struct world *world));

/* Whether the last stop made a thread's system call fail with EINTR or end early. That happens only
 * on a CPU whose calls cannot be resumed. */
bool world_interrupted_a_call(void);

/* Some sandboxes would make a helper harm the program. This watches for the seccomp filters that a
 * module installs through libc. */
void sandbox_adopt(const struct module *module);

/* Why no helper may be started, as a clause; or NULL. */
const char *why_helper_is_unsafe(void);

#endif
