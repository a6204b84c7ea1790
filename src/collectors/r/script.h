/* The R side of a place: the running function, the line, and whether a package is being loaded.
 * Nothing here allocates in R, and with an unknown layout it says nothing. */
#ifndef GCSTRESS_COLLECTORS_R_SCRIPT_H
#define GCSTRESS_COLLECTORS_R_SCRIPT_H

#include "core/site.h"

/* For a running R whose layout is known. */
void r_script_prepare(void);

/* Whether R has begun another statement that has a line since this was last asked. */
bool r_script_moved_on(void);

/* Sets the script, the line, and a label such as "fit()", "fit() at fit.R" or "main.R". The strings
 * last until the next call. */
void r_script_describe(struct place *place);

bool r_script_is_loading(void);

#endif
