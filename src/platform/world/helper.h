/* A helper is a process that shares this one's memory for a moment, while the calling thread waits.
 *
 * It has its own stack, descriptors and signal handlers, so it can open files, survive a bad read
 * and trace the other threads without the program noticing: it sends no SIGCHLD, and an ordinary
 * wait does not see it. It shares the caller's TLS, so it must pass no cancellation point, and take
 * no lock that a thread it stops could hold. One thread at a time may use this. */
#ifndef GCSTRESS_PLATFORM_WORLD_HELPER_H
#define GCSTRESS_PLATFORM_WORLD_HELPER_H

#include "platform/compiler.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* False if no helper could be started, or if it died before `work` returned. */
bool helper_run(void (*work)(void));

/* In a helper: runs `read` on a range, and abandons it at the first unreadable byte. */
bool helper_try(void (*read)(uintptr_t from, uintptr_t to), uintptr_t from, uintptr_t to);

/* In a helper: the word that every signal frame holds; see signal_frame_mark. */
extern HIDDEN uintptr_t helper_signal_mark;

/* In a helper: files, two at a time, with no cancellation point. A failure gives -1.
 *
 * The first open copies the program's descriptors for a moment. A file that another thread closes
 * just then stays open, and epoll goes on reporting it; so stop the threads first. */
int helper_open(const char *path);
long helper_read(int file, void *buffer, size_t size, size_t offset);
void helper_close(int file);

#endif
