/* Where in the user's Python code a thread is.
 *
 * Frames of installed libraries are passed over, so a call into a library is one site however many
 * lines run behind it, and a test runner's own code is next to none. Frames are read in place:
 * asking for frame objects would change what the collector sees. */
#ifndef GCSTRESS_COLLECTORS_PYTHON_SCRIPT_H
#define GCSTRESS_COLLECTORS_PYTHON_SCRIPT_H

#include "collectors/python/layout.h"
#include "core/site.h"
#include "platform/elf/module.h"

#include <stdint.h>

/* Fills in `script`, `line` and `loading`, given `native`. `script` lasts until the next call.
 * For one uncounted thread at a time, at a legal place, and only with a layout. */
void python_script_locate(struct place *place);

/* The same for anywhere that this thread holds the GIL. It never allocates, and may know less. */
void python_script_glance(struct place *place);

/* Visits the references that the variables of this thread's running functions own. */
void python_script_visit_variables(py_visit_fn *visit);

/* The address of the running instruction, or 0 if it is known to lie in a library. It allocates
 * nothing, so any request may ask. */
uint64_t python_script_instruction(void);

/* Whether the extension is part of the standard library. */
bool python_is_standard(const struct module *extension);

/* Drops the objects of an interpreter that has been finalized. */
void python_script_forget(void);

#endif
