/* Which call from a package's native code an allocation belongs to.
 *
 * Unwinding at each allocation would cost a hundred times the allocation, so packages' imports of
 * the functions that may allocate are hooked, and the latest such call is remembered. */
#ifndef GCSTRESS_COLLECTORS_R_PACKAGE_CALLS_H
#define GCSTRESS_COLLECTORS_R_PACKAGE_CALLS_H

#include "platform/module.h"

void package_calls_attach(void);
void package_calls_hook(const struct module *package);

/* For an allocation whose return address is `caller`: the return address of the package's call
 * that it is part of, or NULL. `*changed` says that such a call began or ended since last asked. */
const void *package_call_around(const void *caller, bool *changed);

#endif
