/* The function that STRESS_CALLBACK names, as SYMBOL or LIBRARY:SYMBOL. */
#ifndef GCSTRESS_COLLECTORS_NAMED_CALLBACK_H
#define GCSTRESS_COLLECTORS_NAMED_CALLBACK_H

#include "gcstress.h"
#include "platform/text.h"

#include <stdbool.h>

/* Children inherit the variable, so a bare symbol that this process lacks is only noted, and gives
 * NULL. A library that fails gives false, and a line in `error`. */
bool named_callback_find(const char *value, gcstress_collect_fn **collect, struct text *error);

#endif
