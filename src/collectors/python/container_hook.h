/* Lets gcstress collect where CPython 3.11 does: just after the request for a container. The
 * allocator is not told which requests those are, so CPython is left to decide.
 *
 * After a request for any object, the hook is armed: the young count is raised to its threshold,
 * and our own list replaces gc.callbacks. If the object is a container, CPython starts a collection
 * and calls our callback, which makes the visit. CPython's own collection is then given nothing to
 * look at, and is taken out of the statistics. Otherwise the next call of the allocator disarms the
 * hook, before any other container can be counted. The GIL guards all of it. */
#ifndef GCSTRESS_COLLECTORS_PYTHON_CONTAINER_HOOK_H
#define GCSTRESS_COLLECTORS_PYTHON_CONTAINER_HOOK_H

#include "platform/compiler.h"

#include <stdbool.h>

enum container_hook_state { HOOK_OFF, HOOK_ARMED, HOOK_FIRED, HOOK_VISITED };
extern HIDDEN enum container_hook_state python_container_hook;

/* Call this each time that the generations have been found. */
void python_container_hook_start(void);

/* Call this as the last step of a request for an object, where the collector may run. */
void python_container_hook_arm(void);

/* Call this as the first step of every call of the allocator, unless the hook is off. */
void python_container_hook_check(void);

/* How often the hook has fired. */
extern HIDDEN unsigned python_container_hook_calls;

#endif
