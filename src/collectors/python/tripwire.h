/* The legal place of 3.11: just after the request for a container, where it counts containers and
 * may collect. Its allocator is not told which requests those are, so CPython is left to decide.
 *
 * After a request for any object, the wire is set: the young count is raised to its threshold, and
 * a decoy stands in for gc.callbacks. If the object is a container, CPython starts a collection and
 * calls the decoy, which makes the visit. CPython's own collection is then given nothing to look
 * at and is struck from the statistics. Otherwise the next call of the allocator takes the wire
 * away, before any other container can be counted. The GIL guards all of it. */
#ifndef GCSTRESS_COLLECTORS_PYTHON_TRIPWIRE_H
#define GCSTRESS_COLLECTORS_PYTHON_TRIPWIRE_H

#include "platform/compiler.h"

#include <stdbool.h>

enum wire { WIRE_AWAY, WIRE_SET, WIRE_TRIPPED, WIRE_VISITED };
extern HIDDEN enum wire python_wire;

/* Once each time that the generations have been found. */
void python_tripwire_start(void);

/* As the last step of a request for an object, where the collector may run. */
void python_tripwire_set(void);

/* As the first step of every call of the allocator, unless the wire is away. */
void python_tripwire_check(void);

/* How often it has tripped. */
extern HIDDEN unsigned python_trips;

#endif
