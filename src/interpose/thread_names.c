#include "interpose/hooks.h"

#include "core/task.h"
#include "core/thread.h"
#include "platform/elf/hook.h"

#include <errno.h>
#include <sys/prctl.h>

enum { SETNAME, PRCTL, HOOKS };

static struct hook hooks[HOOKS];

static void record_name(pthread_t thread, const char *name)
{
    /* A signal handler may have interrupted the library. */
    if (this_thread.uncounted)
        return;
    int saved = library_enter();
    if (!pthread_equal(thread, pthread_self()))
        tasks_rename_thread(thread, name);
    else if (this_thread.native)
        task_refresh_name(this_thread.native);
    library_leave(saved);
}

static int hooked_setname(pthread_t thread, const char *name)
{
    int error = ((int (*)(pthread_t, const char *))hooks[SETNAME].original)(thread, name);

    if (error == 0)
        record_name(thread, name);
    return error;
}

/* prctl is variadic, and reads four more registers whatever it was given. */
static int hooked_prctl(int option, long a, long b, long c, long d)
{
    int result = ((int (*)(int, ...))hooks[PRCTL].original)(option, a, b, c, d);

    if (option == PR_SET_NAME && result == 0)
        record_name(pthread_self(), NULL);
    return result;
}

void thread_names_start(void)
{
    hooks[SETNAME] = (struct hook){"pthread_setname_np", .replacement = (any_fn *)hooked_setname,
                                   .reach = REACH_POINTERS};
    hooks[PRCTL] =
        (struct hook){"prctl", .replacement = (any_fn *)hooked_prctl, .reach = REACH_POINTERS};
    hooks_resolve(hooks, HOOKS, NULL);
}

void thread_names_adopt(const struct module *module)
{
    hooks_apply(hooks, HOOKS, module);
}
