/* The legal places, where a collection that is due runs.
 *
 * Inside an extension's call, Ruby could collect before each object and each ruby_xmalloc.
 * Everywhere else a postponed job does it, where Ruby would also switch threads, and so does the
 * first literal after each job. A compaction calls a method, so it always waits for the job. */
#ifndef GCSTRESS_COLLECTORS_RUBY_PLACES_H
#define GCSTRESS_COLLECTORS_RUBY_PLACES_H

/* Until the first and after the second, the other functions do nothing. */
void ruby_places_open(void);
void ruby_places_close(void);

/* A collection is due. May be called inside malloc, on any thread. */
void ruby_places_ask_for_job(void);

/* An extension is entering a function that makes an object before it does anything else, or one
 * that may allocate. */
void ruby_place_at_maker(const void *caller);
void ruby_place_at_reader(const void *caller);

/* Ruby is about to make an object, or has charged a request, perhaps on behalf of an extension. */
void ruby_place_at_object(const void *caller);
void ruby_place_at_request(void);

#endif
