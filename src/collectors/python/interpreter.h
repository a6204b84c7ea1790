/* A visit to the main interpreter. Subinterpreters feed the clock and are never collected. */
#ifndef GCSTRESS_COLLECTORS_PYTHON_INTERPRETER_H
#define GCSTRESS_COLLECTORS_PYTHON_INTERPRETER_H

#include "collectors/python/layout.h"

/* Whether a hunt or a replay started this process. */
extern HIDDEN bool python_is_hunted;

/* Set at each initialization. */
extern HIDDEN struct py_interpreter *python_main;

/* Whether the running thread state is the main interpreter's. Only with known generations. */
static inline bool python_is_main(void)
{
    struct py_thread *thread = python.PyThreadState_GetUnchecked();

    return thread &&
           PY_FIELD(struct py_interpreter *, thread, PY_THREAD_INTERPRETER) == python_main;
}

/* Whether the calling thread holds the GIL of the main interpreter, which is initialized and not
 * yet finalizing. */
bool python_runs_here(void);

/* At a legal place: if a collection is due and allowed, counts a visit and perhaps collects.
 * `caller` is the extension's return address where that is known, else NULL. */
void python_visit(const void *caller);

#endif
