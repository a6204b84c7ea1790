/* Time, in seconds. */
#ifndef GCSTRESS_CLI_BASE_SECONDS_H
#define GCSTRESS_CLI_BASE_SECONDS_H

#include <math.h>

#define NEVER ((double)INFINITY)

/* Monotonic, and the same in every process. */
double seconds_now(void);

/* Reads 90, 90s, 1.5 min, 10m or 1h30m. Fails with a message that names `label` on anything else.
 */
double parse_seconds(const char *label, const char *typed);

#endif
