/* Where in the user's Python code a thread is.
 *
 * Frames of installed libraries are passed over, so a call into a library is one site however many
 * lines run behind it, and a test runner's own code is next to none. Frames are read in place:
 * asking for frame objects would change what the collector sees. */
#ifndef GCSTRESS_COLLECTORS_PYTHON_SCRIPT_H
#define GCSTRESS_COLLECTORS_PYTHON_SCRIPT_H

#include "collectors/python/api.h"
#include "core/site.h"

/* Fills in `script`, `line` and `loading`, given `native`. `script` lasts until the next call.
 * For one uncounted thread at a time, at a legal place, and only with a layout. */
void python_script_locate(struct py_thread *thread, struct place *place);

/* Drops the objects of an interpreter that has been finalized. */
void python_script_forget(void);

#endif
