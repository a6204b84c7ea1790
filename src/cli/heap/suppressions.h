/* Leaks that the user accepts, in LeakSanitizer's form: a line "leak:PATTERN" for each.
 *
 * A pattern matches any part of a frame's function, source file or module. In it * stands for any
 * text, and ^ and $ tie it to the start and the end. */
#ifndef GCSTRESS_CLI_HEAP_SUPPRESSIONS_H
#define GCSTRESS_CLI_HEAP_SUPPRESSIONS_H

#include "cli/heap/stacks.h"

/* Fails, naming the line, on a file that it cannot take. */
void suppressions_read(const char *path);

bool is_suppressed(const struct stack *stack);

#endif
