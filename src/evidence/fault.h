/* Faults: what a verifier or the checked heap has proved, or the stack of a crash. */
#ifndef GCSTRESS_EVIDENCE_FAULT_H
#define GCSTRESS_EVIDENCE_FAULT_H

#include "evidence/trace.h"

/* Only the class is needed. Leave zero what is not known. */
struct fault {
    enum fault_class class;
    struct {
        const char *type; /* as the script's author knows it: "String" */
        trace_id made;
    } object;
    struct {
        const char *type;
        trace_id made;
        const char *field;   /* if the runtime knows its name; else debug information may */
        size_t size, offset; /* of the holder's struct, and of the word in it */
        bool has_offset;
        const void *variable; /* in place of those, the address of a word in a static variable */
        const void *code;     /* a function from the file that defines the struct, such as dmark */
    } holder;
    trace_id lost; /* where it was freed or moved, or where the rule was broken */
    trace_id used;
    trace_id suspects[JOURNAL_SUSPECTS]; /* these come before those of the class's row */
    const char *detail;                  /* for {detail} in the class's texts */

    /* The shared code sets these. */
    size_t size, offset; /* of the block, and of the access in it */
    enum fault_moment moment;
    struct journal_window window;
    uint32_t flags; /* of a journal_full_fault */
    int signal;
    const void *address;
};

/* Records a fault with the test that is running, and returns. Strings are copied. Where no command
 * will read the journal, it also writes a line on stderr. A fault that differs from an earlier one
 * only in its lines of script or in where it was lost is left out. It keeps errno. */
void fault_report(const struct fault *fault);

/* Does nothing, just after each proof that no signal made. It is exported for debuggers to stop at.
 */
EXPORT void gcstress_fault_breakpoint(void);

void faults_forked(void);

#endif
