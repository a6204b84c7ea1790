/* On 3.11 a visit costs an empty collection, and most visits of a hunt fall on a few sites that
 * turn nearly all of them down, such as a test runner's. Once a site has refused thousands in a
 * row, it is visited from only some of its requests. The GIL guards this. */
#ifndef GCSTRESS_COLLECTORS_PYTHON_REFUSALS_H
#define GCSTRESS_COLLECTORS_PYTHON_REFUSALS_H

#include "core/site.h"

/* At the place, just after its visit. */
void python_refusals_count(const struct place *place, bool admitted);

/* Inside a request: whether it should lead to no visit. */
bool python_refusals_pass_over(void);

#endif
