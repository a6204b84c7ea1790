/* How a collection that is due reaches a place where CPython could have run one itself.
 *
 * From 3.12 those places are between instructions, which a pending call reaches, and in the
 * functions that check for signals. 3.11 collects where it makes a container (see
 * container_hook.h), and gets a pending call only when it goes on allocating without making one. */
#ifndef GCSTRESS_COLLECTORS_PYTHON_PLACES_H
#define GCSTRESS_COLLECTORS_PYTHON_PLACES_H

#include "platform/elf/module.h"

void python_places_attach(const struct module *runtime);
void python_places_adopt(const struct module *extension);

/* The calling thread is Python's main one from now on, and no pending call is on its way: at each
 * initialization, and in a forked child. */
void python_places_restart(void);

/* Once each time that the generations have been looked for. */
void python_places_open(void);

/* As the last step of a request, when a collection is due. `new_object` says that it may be for a
 * container. */
void python_places_seek(size_t size, bool new_object);

#endif
