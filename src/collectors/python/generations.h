/* The main interpreter's collector: whether it may run, and running it for a kind.
 * Every function needs the GIL and the main interpreter. */
#ifndef GCSTRESS_COLLECTORS_PYTHON_GENERATIONS_H
#define GCSTRESS_COLLECTORS_PYTHON_GENERATIONS_H

#include "collectors/python/layout.h"

/* PY_GENERATIONS of them, or NULL where they are not known. */
extern HIDDEN struct py_generation *python_generations;

/* Once each time that Python has been initialized, uncounted. May run inside a request. */
void python_generations_find(void);

static inline int *python_collecting(void)
{
    return &PY_FIELD(int, python_generations, python_layout->gc_collecting);
}

/* Whether the program has left the collector on, and it is not running. */
bool python_may_collect(void);

/* Tells the journal how many containers there are, each time that the clock has doubled. */
void python_count_live(uint64_t clock);

/* Runs one collection of collector_kind, at a legal place, and says whether it ran. `crowded` means
 * that every legal place is collecting. */
bool python_collect(bool crowded);

#endif
