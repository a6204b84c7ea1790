/* The legal places, where a collection that is due runs.
 *
 * Inside an extension's call, Ruby could collect before each object and each ruby_xmalloc.
 * Everywhere else a postponed job does it, where Ruby would also switch threads, and so does the
 * first literal after each job. Every kind of collection has the same sites. */
#ifndef GCSTRESS_COLLECTORS_RUBY_PLACES_H
#define GCSTRESS_COLLECTORS_RUBY_PLACES_H

#include "collectors/ruby/calls.h"

/* places.c */

/* An extension has been loaded, and its Init function is about to run. It needs no GVL. */
void ruby_places_expect_extension(void);

/* Until the first and after the second, the functions below do nothing. */
void ruby_places_open(void);
void ruby_places_close(void);

/* A collection is due. May be called inside malloc, on any thread. */
void ruby_places_ask_for_job(void);

/* An extension is entering a function that makes an object before it does anything else, or one
 * that may allocate. */
void ruby_place_at_constructor(const void *caller);
void ruby_place_at_reader(const void *caller);

/* An extension calls Ruby from outside any of its methods, as from its Init function. */
void ruby_place_outside_method(void);

/* Ruby is about to make an object, or has charged a request, perhaps on behalf of an extension. */
void ruby_place_at_object(const void *caller);
void ruby_place_at_request(const void *caller);

/* An extension's method is about to run, or has returned or raised. The first may raise, and says
 * whether the call is to have places; see sampling.h. */
bool ruby_place_at_entry(const struct ruby_method *method);
void ruby_place_at_return(const struct ruby_method *method);

/* The last at_exit block has run. */
void ruby_place_at_exit(void);

/* entries.c: hooks on the functions through which an extension, or Ruby itself, allocates.
 *
 * Hooks inside Ruby see nearly every object. Hooks on an extension's imports come earlier, while no
 * frame of Ruby's is on the stack. A stale pointer in such a frame could keep an object alive. */

void ruby_entries_attach(const struct module *home);

/* Hooks a module other than Ruby's own, and returns whether it imports any of these functions. */
bool ruby_entries_adopt(const struct module *module);

/* job.c: the postponed job. Ruby runs it at its next check for interrupts, where it would also
 * switch threads and run finalizers. However often it is asked for, the program makes progress. */

void ruby_job_start(void (*run)(void));
void ruby_job_stop(void);

/* All three need the GVL. The first may be called inside malloc, and is ignored for a while where
 * the program may be retrying a method. The second is never ignored. */
void ruby_job_ask(void);
void ruby_job_trigger(void);

/* The job calls this just before it collects. */
void ruby_job_will_collect(void);

#endif
