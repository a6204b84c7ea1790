/* Under STRESS_PER_SITE the late visits of a site seldom collect, yet each costs several times as
 * much as the object that it stands for. So once a test has run for long, its busy lines are only
 * sampled. All the counts start afresh with each test, which therefore fares the same alone.
 *
 * All of this needs the GVL. */
#ifndef GCSTRESS_COLLECTORS_RUBY_SAMPLING_H
#define GCSTRESS_COLLECTORS_RUBY_SAMPLING_H

#include "collectors/ruby/calls.h"
#include "core/site.h"

/* Counts a call that is about to begin. True if it is to have no places, inside or after it. */
bool ruby_sampling_skips_call(const struct ruby_method *method);

/* Whether the script, between its calls, is in a loop that is only sampled. */
bool ruby_sampling_is_in_busy_loop(void);

/* Learns from a visit between calls whether the script is still in such a loop. */
void ruby_sampling_see_visit(struct site_counters counters);

#endif
