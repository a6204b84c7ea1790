/* Traces: each distinct native stack, with its line of script, kept once under a small number.
 *
 * The table takes no lock and never calls malloc, so a trace may be taken inside malloc, in a
 * collection or in a signal handler. A trace never moves or ends. A forked child makes its own, so
 * the trace of a block also tells whether the block was inherited. */
#ifndef GCSTRESS_EVIDENCE_TRACE_H
#define GCSTRESS_EVIDENCE_TRACE_H

#include "core/site.h"
#include "journal/heap_format.h"
#include "platform/stack/stack.h"

typedef uint32_t trace_id; /* below 2^TRACE_BITS */
enum { NO_TRACE = 0, TRACE_BITS = 20 };

/* These five are for verifiers. They keep errno, and give NO_TRACE unless STRESS_VERIFY is set.
 * A trace that is taken during a forced collection also remembers that collection's site. */

/* This thread's stack, and the place that the verifier's `locate` gives. */
trace_id trace_here(void);

/* This thread's stack, with the script, line and call of `place`. */
trace_id trace_with(const struct place *place);

/* Only `place`, with `native` as its one frame. It does not unwind, so it is cheap. */
trace_id trace_of_place(const struct place *place);

/* The start of a function, such as a type's mark function, to name as a suspect. NULL gives none.
 */
trace_id trace_of_function(const void *function);

/* Return addresses, innermost first, with the script, line and call of `place`. */
trace_id trace_of_frames(const void *const *frames, size_t depth, const struct place *place);

/* Puts the stack of a collection that is beginning in the journal, for a finding with no proof. */
void trace_record_collection(void);

struct trace_context {
    const void *call;
    const char *script;
    uint32_t line, flags;
    journal_ref site;
};

struct trace {
    struct trace *next;
    uint64_t hash;
    uint64_t modules_hash;         /* a hash of the modules that its frames lie in */
    _Atomic unsigned validated_at; /* how many modules had arrived when `modules_hash` last held */
    unsigned generation;           /* of the journal */
    trace_id id;
    uint32_t depth;
    const uint32_t *layout;        /* or NULL */
    struct journal_stack *counter; /* NULL if the journal had no room at its first use */
    journal_ref ref;
    unsigned ref_generation;
    struct trace_context context;

    /* For the checked heap: the pages that its blocks would take, what the latest marking reached
     * of them, and the id of the largest of those. */
    _Atomic uint32_t pages_made;
    uint32_t example;
    struct journal_tally held;
    const char *_Atomic function; /* the allocation function that the innermost frame called */

    const void *frames[];
};

/* May be repeated. */
bool traces_start(void);
void traces_forked(void);

/* Tells that a module may have taken the addresses of one that was unloaded. */
void traces_module_loaded(void);

/* NULL for an id that is still being made. */
struct trace *trace_of(trace_id id);
trace_id trace_count(void);
bool trace_is_inherited(trace_id id);

/* The innermost of a trace's frames that lies in an extension, or NULL. */
const void *extension_frame_of(trace_id id);

/* Its record in the journal, for a finding to name. Some room is kept for these. */
journal_ref trace_ref(trace_id id);

/* An address as the journal keeps it. */
journal_location location_of(const void *address);

/* The rest is for the checked heap, whose profile counts the blocks of each trace. There NO_TRACE
 * stands for all the stacks that found no room. */
void traces_count_blocks(void);

/* The calling thread's stack, to STRESS_DEPTH frames. */
trace_id trace_at(const struct stack_start *start);

void trace_count_allocated(trace_id id, size_t size);
void trace_count_freed(trace_id id, size_t size);

#endif
