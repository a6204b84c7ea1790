/* What the command tells its user on stderr. A message is one line that starts with "gcstress: ".
 * The whole line is made printable, so users' text may be passed as it is. */
#ifndef GCSTRESS_CLI_BASE_FAIL_H
#define GCSTRESS_CLI_BASE_FAIL_H

#include "cli/base/memory.h"

PRINTF_LIKE(1) void tell(const char *format, ...);

/* Tells, and exits with failure_status. Both accept %m. */
PRINTF_LIKE(1) _Noreturn void fail(const char *format, ...);

#endif
