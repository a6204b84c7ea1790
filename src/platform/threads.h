/* This process's threads as the kernel knows them, and a fence across all of them. These may change
 * errno. */
#ifndef GCSTRESS_PLATFORM_THREADS_H
#define GCSTRESS_PLATFORM_THREADS_H

#include <stdbool.h>

enum { THREAD_NAME_SIZE = 16 };

int thread_id(void);
bool thread_exists(int id);
bool thread_own_name(char name[THREAD_NAME_SIZE]);
bool thread_name(int id, char name[THREAD_NAME_SIZE]);

/* Registers for membarrier, with which one thread imposes a fence on all, so that the others need
 * none of their own. It is cheap while the process has one thread. False if the kernel lacks it. */
bool fence_prepare(void);

/* Returns once every thread has passed a full fence. If the kernel has begun to refuse, as under a
 * seccomp filter, this instead waits until every pending store must be visible, and returns false.
 */
bool fence_all_threads(void);

#endif
