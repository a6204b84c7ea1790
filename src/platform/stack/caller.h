/* Who asked for memory. strdup and operator new say nothing about a program; their caller does. */
#ifndef GCSTRESS_PLATFORM_STACK_CALLER_H
#define GCSTRESS_PLATFORM_STACK_CALLER_H

#include <stdbool.h>

/* The innermost return address outside this library, the loader, and the C and C++ libraries.
 * `caller` is the request's own, or NULL; it is the result if it qualifies or nothing does. */
const void *program_caller(const void *caller);

bool loader_holds(const void *address);

#endif
