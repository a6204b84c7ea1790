/* R's allocating functions, where its objects join the clock and where collections run.
 *
 * Every object but a promise or a cell of an argument list comes from one of them. What R then
 * takes from malloc for objects is not counted again. */
#ifndef GCSTRESS_COLLECTORS_R_ALLOCATION_H
#define GCSTRESS_COLLECTORS_R_ALLOCATION_H

#include "platform/elf/module.h"

/* Hooks R itself. False if its own calls cannot be hooked. */
bool r_allocation_attach(void);

void r_allocation_hook(const struct module *package);

/* Until this is called, objects only count. */
void r_allocation_start_collecting(void);

#endif
