/* A visit to the main interpreter. Subinterpreters feed the clock and are never collected. */
#ifndef GCSTRESS_COLLECTORS_PYTHON_INTERPRETER_H
#define GCSTRESS_COLLECTORS_PYTHON_INTERPRETER_H

#include "collectors/python/api.h"

/* Whether the calling thread holds the GIL of the main interpreter, which is initialized and not
 * yet finalizing. */
bool python_runs_here(void);

/* At a legal place: if a collection is due and allowed, counts a visit and perhaps collects.
 * `caller` is the extension's return address where that is known, else NULL. */
void python_visit(const void *caller);

/* On 3.11, where a visit costs an empty collection: whether this request lies at a site that has
 * just turned down many visits in a row, as a test runner's does. Most of those can be left out. */
bool python_visit_is_futile(void);

#endif
