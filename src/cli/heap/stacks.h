/* The stacks in a journal, with names. */
#ifndef GCSTRESS_CLI_HEAP_STACKS_H
#define GCSTRESS_CLI_HEAP_STACKS_H

#include "core/options.h"
#include "journal/heap_format.h"
#include "journal/reader.h"

#include <jansson.h>
#include <stdio.h>

struct location {
    const struct journal_module *module; /* or NULL */
    uint64_t address;                    /* as in the module's file */
};

/* Return addresses, innermost first. Valid for as long as its process. */
struct stack {
    size_t depth;
    struct location frames[DEPTH_LIMIT];
};

struct location location_at(const struct process *process, journal_location location);

/* A stack of no depth for no reference, or a bad one. */
struct stack stack_at(const struct process *process, journal_ref ref);

/* All zero if the stack has none. */
struct journal_stack_context stack_context_at(const struct process *process, journal_ref ref);

/* Whether it is the loader, one of the C and C++ libraries, or gcstress's own. */
bool is_system_library(const struct journal_module *module);

/* A line for each frame, inlined ones too, after `indent` spaces. */
void stack_print(FILE *out, int indent, const struct stack *stack);

/* The label of the innermost frame outside the C and C++ libraries. The caller frees it. */
char *stack_label(const struct stack *stack);

/* An array of {"function", "file", "line", "module", "address"}. */
json_t *stack_json(const struct stack *stack);

#endif
