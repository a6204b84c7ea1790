/* Which call from a package's native code an allocation belongs to.
 *
 * Unwinding at each allocation would cost many times the allocation, so packages' imports of
 * the functions that may allocate are hooked, and the latest such call is remembered. */
#ifndef GCSTRESS_COLLECTORS_R_PACKAGE_CALLS_H
#define GCSTRESS_COLLECTORS_R_PACKAGE_CALLS_H

#include "core/site.h"
#include "platform/elf/module.h"

void package_calls_hook(const struct module *package, bool is_extension);

/* Sets the native part of the place of an allocation whose return address is `caller`. Returns
 * whether a package's call has begun or ended since this was last asked. */
bool package_call_describe(const void *caller, struct place *place);

/* The package's address of the call that the latest described allocation belongs to, or NULL. */
const void *package_call_running(void);

#endif
