/* CPython's verifier: checks of the rules for tracking containers and for counting references.
 *
 * Unless it says otherwise, a function needs the main interpreter's GIL and python_is_verified. */
#ifndef GCSTRESS_COLLECTORS_PYTHON_VERIFIER_VERIFIER_H
#define GCSTRESS_COLLECTORS_PYTHON_VERIFIER_VERIFIER_H

#include "collectors/python/poisoned.h"
#include "evidence/verifier.h"
#include "platform/elf/hook.h"

/* verifier.c: the entry points for the rest of the collector. */

static inline bool python_is_verified(void)
{
    return verifying() && python_has_generations();
}

void python_verifier_attach(void);

/* Gives the hook of an extension's import an `on_entry` of the verifier's, if it needs one. */
void python_verifier_choose(struct hook *hook);

/* At each visit, uncounted. */
void python_verify_counts(const struct place *place, uint64_t clock, bool will_collect);

/* As the first step of a collection. False if the rest would crash on a fault that it reported. */
bool python_verify_tracking(const struct place *place);

/* Before the process ends, on any thread and perhaps in a signal handler. */
void python_verifier_finish(void);

/* deaths.c: why an object died while it was still in use. Nothing here needs the GIL. */

/* The hook of _Py_Dealloc, and the caller that it saw for an object that is now being freed. */
void python_on_release(struct call *call);
const void *python_releaser_of(const struct py_object *object);

/* The latest address that this thread is known to have run in an extension, or NULL. */
const void *python_latest_call(void);

/* Such an address as a suspect, or NO_TRACE if it names no function. */
trace_id python_trace_of_call(const void *address);

/* Settles the class and the suspects of a dead object's use. Either pointer may be NULL. */
void python_explain_death(struct fault *fault, const struct py_object *object,
                          const struct dead_block *dead);

/* For struct verifier. */
void python_explain(struct fault *fault, const void *address);
const char *python_name_block(const void *block, size_t size);

/* tracking.c: containers that the collector can see while they are not whole. */

void python_on_track(struct call *call);

/* Reports each tracked container of the youngest `generations` that is being destroyed. */
bool python_find_untracking_faults(int generations);

/* The nearest of a type and its bases whose tp_traverse lies in an extension, or NULL. */
struct py_type *python_extension_type(struct py_type *type);

/* tally.c: a table of objects, with the references to each that a walk has seen. */

struct tallied {
    struct py_object *object;
    uint32_t seen;
    int32_t references;   /* its count, for the walk's own use */
    unsigned char depth;  /* for the audit: how many references away from an argument */
    bool is_new, is_read; /* for the audit */
};

struct tally {
    struct tallied *entries; /* in the order in which they were met */
    uint32_t *slots;         /* twice as many; each is an entry's index plus 1, or 0 */
    size_t count, capacity;
};

void tally_clear(struct tally *tally);
struct tallied *tally_find(const struct tally *tally, const struct py_object *object);

/* NULL if there is no memory. The result lasts until the next call. */
struct tallied *tally_enter(struct tally *tally, struct py_object *object);

/* Whether a reference leads to a freed object, or is no pointer at all. */
bool python_is_dead(const struct py_object *object);

/* census.c: proves that an object has more references than its count says. */

/* Asks for a census soon, because a count may have gone wrong. */
void python_census_request(bool is_urgent);
void python_census_if_due(uint64_t clock);
void python_census_finish(void);

/* wrappers.c and audit.c, under STRESS_VERIFY=full: in which call a count went wrong. */

/* Gives the hook of a function that defines a type or a module an `on_entry` that wraps its code.
 */
void python_wrappers_choose(struct hook *hook);

/* The start of the wrapped function that this thread entered last, or NULL. */
extern HIDDEN THREAD_LOCAL const void *python_latest_function;

/* Around one call. `before` says whether it is audited, and `after` must then follow. */
struct audited_call {
    const void *function;
    struct py_object *arguments[16];
    size_t count;
};
bool python_audit_before(const struct audited_call *call);
void python_audit_after(const struct audited_call *call, struct py_object *result, bool may_urge);

/* The call that took or dropped a reference to the object without counting it, or else one that
 * returned the object; or NO_TRACE. It needs no GIL. */
trace_id python_blame_for(const struct py_object *object, bool *is_sure);

#endif
