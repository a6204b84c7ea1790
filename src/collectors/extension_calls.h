/* Which call of an extension a thread is in, or has just left, for a runtime that does not say.
 *
 * The extension's imports of the runtime's functions are hooked, so its code is seen to run as
 * soon as it calls one. Nothing tells when that code returns, so the stack is searched for it. */
#ifndef GCSTRESS_COLLECTORS_EXTENSION_CALLS_H
#define GCSTRESS_COLLECTORS_EXTENSION_CALLS_H

#include "core/site.h"
#include "platform/elf/hook.h"

struct extension_call {
    const void *address;     /* the latest seen in an extension; NULL once the call has returned */
    const void *tail_return; /* where a tail call that took the extension's place will return */
    uintptr_t stack;         /* how deep the stack was then */
};

extern HIDDEN THREAD_LOCAL struct extension_call extension_call;

/* The `address` of the latest call that has returned, or NULL. */
extern HIDDEN THREAD_LOCAL const void *extension_call_returned;

/* Hooks the functions that `importer` imports from `runtime`. For a name that is new, `choose` gets
 * a hook with that name, and sets its `on_entry` or returns false. Under the loader's lock. */
void extension_calls_hook(const struct module *importer, bool is_extension,
                          const struct module *runtime, bool (*choose)(struct hook *hook));

/* Each such `on_entry` passes its call on to this. */
void extension_call_enter(const struct call *call);

/* The same for a call that was seen in another way, from an address in an extension. */
static ALWAYS_INLINE void extension_call_from(const void *address)
{
    extension_call = (struct extension_call){address, NULL, (uintptr_t)__builtin_frame_address(0)};
}

/* A cheap hint, without unwinding: the stack is now shallower than the extension left it. */
static ALWAYS_INLINE bool extension_call_seems_over(void)
{
    return extension_call.address && (uintptr_t)__builtin_frame_address(0) > extension_call.stack;
}

/* Sets `call` and `call_has_returned`, given `native`. Only one place is told of each return. */
void extension_call_locate(struct place *place);

#endif
