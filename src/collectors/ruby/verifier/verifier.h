/* Ruby's verifier, which proves a bug in an extension and says where it lies.
 *
 * Before each forced collection it searches extensions' memory for the addresses of objects. A word
 * whose object then dies or moves is stale, and is replaced by a tag, so that only its use is a
 * fault. It also checks that each reference in a protected struct was stored with a write barrier.
 *
 * Everything here needs the GVL, and does nothing unless ruby_verifier_is_on. */
#ifndef GCSTRESS_COLLECTORS_RUBY_VERIFIER_VERIFIER_H
#define GCSTRESS_COLLECTORS_RUBY_VERIFIER_VERIFIER_H

#include "collectors/collector.h"
#include "collectors/ruby/api.h"
#include "collectors/ruby/calls.h"

extern HIDDEN bool ruby_verifier_is_on;

/* These four may be called whether or not it is on, and the first two without the GVL. */
void ruby_verifier_attach(const struct module *home);
void ruby_verifier_adopt(const struct module *module);
void ruby_verifier_start(void);
void ruby_verifier_stop(void);

/* Returns what `collect` did, with the checks around it. No collection may be under way. */
bool ruby_verify_collection(collect_fn *collect, void *data);

/* The `rank` of a journal_visits, for what has been stored since this was last called. It may be
 * called only where Ruby could collect. */
unsigned ruby_verifier_rank_new_fields(void);

/* What the collector has seen. `arguments` are the method's first three. */
void ruby_verifier_see_entry(const uintptr_t *arguments, bool is_skipped);
void ruby_verifier_see_return(const struct ruby_method *method, VALUE result, bool is_skipped);
void ruby_verifier_see_new_object(VALUE object);
void ruby_verifier_see_dead_object(VALUE object);

/* An extension calls Ruby from outside any of its methods, as from its Init function. */
void ruby_verifier_see_call_outside_method(void);

/* An extension is entering a function that wraps a struct in a new object. */
void ruby_verifier_see_wrap(const void *caller, bool makes_struct);

/* The xmalloc family has served a request. It needs no GVL. */
void ruby_verifier_see_block(void *block, size_t size);

#endif
