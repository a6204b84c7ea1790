/* Carries a plan over to the checkout in which replay runs. */
#ifndef GCSTRESS_CLI_HUNT_PLAN_CHECKOUT_H
#define GCSTRESS_CLI_HUNT_PLAN_CHECKOUT_H

#include "cli/hunt/plan/plan.h"

/* Points each path that lay in the hunt's folder at the same file in this one, provided that all
 * of them are here. Then sets the load paths that the user has not. */
void plan_settle_here(struct plan *plan);

#endif
