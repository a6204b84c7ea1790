/* Ruby's objects live in slots that malloc never sees. This puts each slot on the clock, and
 * poisons the bytes and elements that a dead one held. */
#ifndef GCSTRESS_COLLECTORS_RUBY_OBJECTS_H
#define GCSTRESS_COLLECTORS_RUBY_OBJECTS_H

#include <stdbool.h>
#include <stdint.h>

/* `before_ractor` runs as a Ractor is made, before it starts. */
void ruby_objects_start(void (*before_ractor)(void));
void ruby_objects_stop(void);

/* Call it after a collection, while still uncounted. When collections come close together, the next
 * object takes the slot that has just been freed. In a test that is the expected value, and a stale
 * reference then compares equal to it. So this passes over a varying number of free slots of each
 * size. */
void ruby_objects_skip_free_slots(void);

/* How many objects have been put on the clock. */
uint64_t ruby_objects_counted(void);

/* Ruby tells of an object only once it exists, too late to collect. So where one is about to be
 * made, its header is charged ahead, and only the rest of its slot afterwards. Does nothing and
 * returns false if the next object's header has been charged already. */
bool ruby_objects_charge_ahead(const void *caller);

/* Whether a header is sure to be a point. If not, charging it ahead gains next to nothing. */
bool ruby_objects_are_all_points(void);

#endif
