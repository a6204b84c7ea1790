/* Facts about this process that hold even before libc has set itself up. */
#ifndef GCSTRESS_PLATFORM_PROCESS_H
#define GCSTRESS_PLATFORM_PROCESS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Both end in NULL. Programs overwrite the strings, so copy what must last. A set-uid process
 * has no environment here, since its variables come from a less trusted user. */
char **process_arguments(void);
char **process_environment(void);

/* Makes process_environment return this from now on, whatever the program sees. For start-up. */
void process_pin_environment(char **environment);

/* The first argument without its folders, as it was at the first call. */
const char *process_own_name(void);

/* The working folder; empty if it has no name that fits. */
void process_folder(char *buffer, size_t size);

/* CLOCK_MONOTONIC, which all processes of a machine share. */
uint64_t process_time_ns(void);

uint64_t thread_cpu_time_ns(void);

/* Whether all of `string` matches a shell pattern, byte by byte, whatever the locale. */
bool pattern_matches(const char *pattern, const char *string);

#endif
