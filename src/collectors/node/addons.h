/* How the collector follows addons: the hooks on their calls, the places that those make, and the
 * script that called them. */
#ifndef GCSTRESS_COLLECTORS_NODE_ADDONS_H
#define GCSTRESS_COLLECTORS_NODE_ADDONS_H

#include "collectors/node/v8.h"
#include "platform/elf/hook.h"
#include "platform/elf/thunk.h"

/* node_api.c and v8_api.c hook the two interfaces that an addon may use. Each `adopt` returns
 * whether the module uses that interface. */
void node_api_attach(const struct module *node);
bool node_api_adopt(const struct module *module);
bool v8_api_adopt(const struct module *module, const struct module *node);

/* places.c: at a legal place, charges the clock and says whether a visit there collects. `caller`
 * is the return address of the addon's call. `env` is NULL outside Node-API, and a handle scope
 * must then be open. */
bool node_admit(struct visit *visit, const void *caller, struct napi_env *env);

/* The same, and collects. */
void node_visit(const void *caller, struct napi_env *env);

/* What to give Node in place of an addon's function, so that `run` is called first. The function
 * itself if it cannot be wrapped. A function always gets the same `run`. */
any_fn *node_wrap(any_fn *function, thunk_fn *run);

/* script.c finds the JavaScript side of a place. Asking V8 takes microseconds, so it is asked once
 * for each callback into an addon, where the callback can be told from others.
 *
 * This starts a callback on this thread. `info` is its napi_callback_info or FunctionCallbackInfo.
 * `function` is NULL if it is not known. */
void node_script_enter(const void *info, const void *function);

/* Tells that the call of the latest place runs JavaScript. */
void node_script_run(void);

/* Sets the line, and the script, which lasts until this thread's next call. */
void node_script_describe(struct isolate *isolate, struct napi_env *env, struct place *place);

/* Sets what is known of the running callback's script, line and call, without asking V8. */
void node_script_recall(struct place *place);

/* async_work.c keeps addons' async work from starting, as a busy thread pool might. Quick work
 * would otherwise be over before what it uses can die and be finalized.
 *
 * This gives what to pass to Node in place of the function that does the work. */
any_fn *async_work_gate(any_fn *execute);

/* Holds all work until the script has returned, the admitted visit has collected, and finalizers
 * have run. A hold ends by itself after a second, in case the script is waiting for the work. */
void async_work_hold_for(struct visit *visit, struct napi_env *env);

/* verifier.c. Each hook calls the second after any collection of its own. */
void node_verifier_attach(void);
void node_verify_call(struct call *call);

#endif
