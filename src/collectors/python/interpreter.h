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

#endif
