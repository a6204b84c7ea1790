/* Entry points that run a hook's on_entry and then jump to the original function, leaving every
 * argument and the return address as they were. They are assembled, so no page is ever both
 * writable and executable. */
#ifndef GCSTRESS_PLATFORM_ELF_THUNK_H
#define GCSTRESS_PLATFORM_ELF_THUNK_H

#include "platform/compiler.h"

#include <stdbool.h>
#include <stdint.h>

/* Takes the integer argument registers and the return address, and says where to jump.
 * Two words after the arguments are its own to use. */
typedef any_fn *thunk_fn(void *data, uintptr_t *arguments, const void *caller);

/* NULL once all are taken. */
any_fn *thunk_new(thunk_fn *run, void *data);

/* Whether thunk_new has ever returned NULL. */
bool thunks_ran_out(void);

#endif
