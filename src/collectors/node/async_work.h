/* Keeps addons' async work from starting, as a busy thread pool might. Quick work would otherwise
 * be over before what it uses can die and be finalized. */
#ifndef GCSTRESS_COLLECTORS_NODE_ASYNC_WORK_H
#define GCSTRESS_COLLECTORS_NODE_ASYNC_WORK_H

#include "collectors/node/v8.h"
#include "platform/compiler.h"

/* What to give Node in place of an addon's `execute`, so that it can be held. */
any_fn *async_work_gate(any_fn *execute);

/* Holds all work until the event loop has turned, the admitted visit has collected, and finalizers
 * have run. A hold ends by itself after a second, in case the script is waiting for the work. */
void async_work_hold_for(struct visit *visit, struct napi_env *env);

#endif
