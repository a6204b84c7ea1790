/* A memory fence that one thread imposes on all, so that the others need none of their own. */
#ifndef GCSTRESS_PLATFORM_FENCE_H
#define GCSTRESS_PLATFORM_FENCE_H

#include <stdbool.h>

/* Cheap while the process has one thread. False if the kernel has no such fence. */
bool fence_prepare(void);

/* Returns once every thread has passed a full fence. If the kernel has come to refuse, as under a
 * seccomp filter, this instead outwaits any store buffer, and returns false. */
bool fence_all_threads(void);

#endif
