/* The requests that ruby_xmalloc and its family pass on to malloc, calloc and realloc.
 *
 * Ruby may collect just before each of them, and GC.stress does. Its other calls of malloc are no
 * legal places. The two are told apart by their return addresses, which are learned by trying each
 * function of the family once, so this holds however Ruby was linked. */
#ifndef GCSTRESS_COLLECTORS_RUBY_REQUESTS_H
#define GCSTRESS_COLLECTORS_RUBY_REQUESTS_H

#include "platform/elf/module.h"

/* False if Ruby's requests cannot be intercepted. */
bool ruby_requests_attach(const struct module *home);

/* From now on `at_request` runs after each such request is charged, and before it is served. */
void ruby_requests_start(void (*at_request)(const void *caller));

/* How often Ruby has called any of the three on this thread, legal place or not. */
uint64_t ruby_requests_made(void);

/* Makes one request fail, which Ruby answers with a full collection and a second try. */
void ruby_requests_fail_one(void);

#endif
