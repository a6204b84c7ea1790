/* The number of allocations that gctorture has yet to wait. Running it out is the only way to ask
 * R for an ordinary collection and nothing else. The program's own setting is always put back. */
#ifndef GCSTRESS_COLLECTORS_R_COUNTDOWN_H
#define GCSTRESS_COLLECTORS_R_COUNTDOWN_H

#include <stdbool.h>

/* R does not export the variable, so this has a running R set it, and looks for the value. */
bool countdown_find(void);

/* Makes the next allocation collect. countdown_restore must follow. */
void countdown_expire(void);
void countdown_restore(void);

#endif
