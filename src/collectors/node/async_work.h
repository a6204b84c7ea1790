/* Keeps addons' async work from starting, as a busy thread pool might. Quick work would otherwise
 * be over before the script has returned and its Buffers can die. */
#ifndef GCSTRESS_COLLECTORS_NODE_ASYNC_WORK_H
#define GCSTRESS_COLLECTORS_NODE_ASYNC_WORK_H

#include "platform/compiler.h"

/* What to give Node in place of an addon's `execute`, so that it can be held. */
any_fn *async_work_gate(any_fn *execute);

/* A hold ends by itself after a second, in case the script is waiting for the work. */
void async_work_hold(void);
void async_work_release(void);

#endif
