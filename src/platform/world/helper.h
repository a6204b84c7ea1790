/* The helper: a short-lived process that shares this one's memory, while the calling thread waits.
 * LeakSanitizer's tracer is the same idea.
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

/* In a helper: the word that every signal frame holds; see signal_frame_marker. */
extern HIDDEN uintptr_t helper_signal_marker;

/* In a helper: open, pread and close, with no cancellation point. Two files may be open at a time,
 * and a failure gives -1.
 *
 * The first open copies the program's descriptors for a moment. A file that another thread closes
 * just then stays open, and epoll goes on reporting it; so stop the threads first. */
int helper_open(const char *path);
long helper_read(int file, void *buffer, size_t size, size_t offset);
void helper_close(int file);

struct mapping {
    uintptr_t start, end;
    bool readable, writable, shared;
    const char *name; /* a path, a word such as "[heap]", or "" */
};

/* In a helper: lists the process's mappings in order of address. False if /proc cannot be read. */
bool mappings_each(void (*visit)(const struct mapping *mapping));

/* A scan should skip the pages that were never touched. A reservation can be terabytes long, and
 * each read there makes the kernel map a page of zeroes, which may be a huge one. Call this once in
 * each helper, before the two functions below. */
void touched_pages_start(void);

/* False only if the page that holds an address is known never to have been touched. */
bool page_may_be_touched(uintptr_t address);

/* Visits a range page by page, leaving out most that were never touched. */
void touched_pages_each(uintptr_t from, uintptr_t to, void (*visit)(uintptr_t from, uintptr_t to));

#endif
