/* Hooks on functions that the library must not export, since programs probe for them.
 *
 * A hook takes effect module by module, by rebinding that module's imports. It either replaces
 * the function, or runs on entry and then jumps to it with the caller and the arguments intact. */
#ifndef GCSTRESS_PLATFORM_ELF_HOOK_H
#define GCSTRESS_PLATFORM_ELF_HOOK_H

#include "platform/compiler.h"
#include "platform/elf/module.h"

struct hook;

/* A call that is about to enter a hooked function. */
struct call {
    uintptr_t arguments[6]; /* the integer argument registers; changes reach the function */
    const void *caller;     /* the return address */
    struct hook *hook;
};

/* Which of a module's references to a function are rebound. */
enum reach {
    REACH_IMPORTS,  /* its calls, and the address that its code takes */
    REACH_CALLS,    /* the function's address stays what it was */
    REACH_POINTERS, /* also the addresses in its initialised data */
};

/* Set `name` and one of `replacement` and `on_entry`. One with `on_entry` must last for ever. */
struct hook {
    const char *name;
    any_fn *replacement;
    void (*on_entry)(struct call *call); /* for any signature; errno is kept around it */
    uintptr_t data;                      /* for on_entry's own use */
    any_fn *original;                    /* set by hooks_resolve; NULL leaves the hook unused */
    any_fn *entry;                       /* what imports are rebound to, once any is */
    enum reach reach;
    bool is_bound; /* some import or call has been made to lead to it */
};

/* Finds the originals in the module that defines them or, given NULL, in the first that does. */
void hooks_resolve(struct hook *hooks, size_t count, const struct module *definer);

/* Sets and returns a hook's `entry`, which is made on first need, since most hooks of most
 * processes are never imported. NULL if it needs a thunk and none is left. */
any_fn *hook_entry(struct hook *hook);

/* Rebinds a module's imports, and returns how many now lead to a hook. May be repeated. */
size_t hooks_apply(struct hook *hooks, size_t count, const struct module *importer);

/* Makes the definer's symbol table name the hooks, so that whatever the loader binds from now on,
 * and whatever dlsym finds, leads to them. Returns how many it now names. */
size_t hooks_publish(struct hook *hooks, size_t count, const struct module *definer);

/* Keeps the loader and dlsym from finding one of a module's definitions from now on. */
void module_hide(const struct module *module, const char *name);

/* Overwrites one word of a module, read-only or not. */
bool module_patch(const struct module *module, uintptr_t *word, uintptr_t value);

/* Hooks the calls that a module makes to its own functions without going through an import, as an
 * executable does, or a library that is linked with -Bsymbolic-functions like Ubuntu's.
 *
 * This rewrites the module's code, so no other thread may be running it. It returns how many calls
 * and jumps it rewrote, which is none where the system forbids writing code.
 *
 * Hook only functions that may call out of their module, as any allocator does. gcc calls others
 * without aligning the stack or saving the registers that it knows them to leave alone. */
size_t direct_calls_redirect(struct hook *hooks, size_t count, const struct module *module);

/* Binds the library's own imports straight to libc, past any wrapper that the program or another
 * preload defines. Such a wrapper may fake the time, allocate, or belong to a sanitizer that is not
 * set up yet. Call this before any function of libc. The library's own exports stay replaceable. */
void own_imports_bind(void);

#endif
