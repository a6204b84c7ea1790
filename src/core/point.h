/* What becomes of a point: nothing, a collection on the spot, or one that is due. */
#ifndef GCSTRESS_CORE_POINT_H
#define GCSTRESS_CORE_POINT_H

#include "core/clock.h"
#include "core/site.h"
#include "gcstress.h"

/* What a point does when no callback is set. With neither function, it is lost. */
struct action {
    void (*collect)(const struct gcstress_event *event);
    void (*on_due)(void);
};

/* Until the first call, multiples wait for the first event. `action` must last. */
void point_arm(const struct action *action);

/* Both are for a prepared thread inside one uncounted_begin. `place->native` is a return address
 * as it is, perhaps in libc. */
void point_reach(const struct tick *tick, const struct place *place);
void point_run_deferred(const struct place *place);

#endif
