/* The JavaScript side of a place. Asking V8 takes microseconds, so it is asked once for each
 * callback into an addon, where the callback can be told from others. */
#ifndef GCSTRESS_COLLECTORS_NODE_SCRIPT_H
#define GCSTRESS_COLLECTORS_NODE_SCRIPT_H

#include "collectors/node/v8.h"
#include "core/site.h"

/* Starts a callback on this thread, given its napi_callback_info, or NULL for an unknown one. */
void node_script_enter(const void *info);

/* Sets the script, which lasts until this thread's next call, and the line. */
void node_script_describe(struct isolate *isolate, struct napi_env *env, struct place *place);

#endif
