#include "interpose/hooks.h"

#include "core/thread.h"
#include "interpose/allocation.h"
#include "platform/elf/hook.h"
#include "platform/stack/stack.h"

#include <string.h>
#include <sys/single_threaded.h>

static void before_dlopen(struct call *call);
/* dlsym usually follows dlopen, and the new module must be hooked before the program calls into
 * it. */
static void before_dlsym(struct call *call);

static struct hook hooks[] = {
    {.name = "dlopen", .on_entry = before_dlopen, .reach = REACH_POINTERS},
    {.name = "dlsym", .on_entry = before_dlsym, .reach = REACH_POINTERS},
    {.name = "dlvsym", .on_entry = before_dlsym, .reach = REACH_POINTERS},
};

static void (*notify_loaded)(size_t known);

/* How many modules have been hooked, and the loader's count of unloads then. The loader's lock
 * guards both. */
static size_t known;
static uint64_t known_unloads;
static THREAD_LOCAL bool caught_up;

/* How many threads have entered dlopen and not yet read the list of modules. While there are none,
 * dlsym does not take the loader's lock, which a forked child may find held for ever. */
static _Atomic unsigned loaders;
static _Atomic bool dlopen_escaped; /* dlsym gave out its address, so calls may bypass the hook */

static bool rebind_if_new(const struct module *module, void *count)
{
    if ((*(size_t *)count)++ >= known)
        hooks_apply(hooks, COUNT_OF(hooks), module);
    return false;
}

/* An unload shifts the loader's list, so after one every module is looked at again. */
static void hook_new_modules(uint64_t unloads, size_t count)
{
    size_t relocated = 0;

    if (unloads != known_unloads)
        known = 0;
    known_unloads = unloads;
    if (known < count) {
        modules_find(rebind_if_new, &relocated);
        if (relocated > known)
            notify_loaded(known);
        known = relocated;
    }
    caught_up = known == count;
}

/* Hooks the modules that are new. False if one is still being relocated, so it must be called
 * again. */
static bool scan_modules(void)
{
    modules_hold(hook_new_modules);
    if (caught_up && this_thread.watcher)
        loaders--;
    return caught_up;
}

/* A thread's watcher after dlopen. A request from outside the loader shows that the load has
 * finished, or that a constructor is running. */
static bool scan_unless_loading(const void *caller)
{
    return !loader_holds(caller) && scan_modules();
}

static void before_dlopen(struct call *call)
{
    if (!call->arguments[0] || this_thread.watcher)
        return;
    uncounted_begin();
    process_prepare();
    operators_before_plugin();
    loaders++;
    thread_watch(scan_unless_loading);
    uncounted_end();
}

static void before_dlsym(struct call *call)
{
    const char *name = (const char *)call->arguments[1];

    if (name && strcmp(name, "dlopen") == 0) {
        operators_before_plugin();
        dlopen_escaped = true;
    }
    if (loaders == 0 && !dlopen_escaped)
        return;
    uncounted_begin();
    thread_prepare();
    if (scan_modules())
        thread_watch(NULL);
    uncounted_end();
}

void dlopen_hooks_start(void (*on_load)(size_t known))
{
    notify_loaded = on_load;
    hooks_resolve(hooks, COUNT_OF(hooks), NULL);
    scan_modules();
}

void dlopen_hooks_before_fork(void)
{
    if (this_thread.watcher && scan_modules())
        thread_watch(NULL);
}

void dlopen_hooks_forked(void)
{
    /* If the parent had other threads, one of them may have held the loader's lock at the fork. */
    if (__libc_single_threaded)
        return;
    thread_watch(NULL);
    loaders = 0;
    dlopen_escaped = false;
}
