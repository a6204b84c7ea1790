/* A visit costs about as much as thirty requests, and under STRESS_PER_SITE nearly all visits fall
 * on a few busy sites, such as a test runner's, and collect nothing. So once a site has been
 * visited often in one test, more and more of its requests lead to no visit.
 *
 * This depends only on counts of visits, so every pass of a hunt thins the same ones. The GIL
 * guards it. */
#ifndef GCSTRESS_COLLECTORS_PYTHON_THINNING_H
#define GCSTRESS_COLLECTORS_PYTHON_THINNING_H

#include "core/visit.h"

/* Inside a request, or at a legal place: whether it should lead to no visit. */
bool python_thinning_skips(void);

/* After the visit that this led to, admitted or not. */
void python_thinning_count(const struct visit *visit);

#endif
