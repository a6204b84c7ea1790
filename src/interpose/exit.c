#include "interpose/hooks.h"

#include "journal/writer.h"
#include "platform/elf/hook.h"
#include "platform/message.h"

#include <stdio.h>

static void (*notify_leaving)(const int *status);

static void before_exit(struct call *call)
{
    notify_leaving(&(int){(int)call->arguments[0]});
}

/* daemon forks, and the parent then exits inside libc, where no hook sees it. */
static void before_daemon(struct call *call)
{
    (void)call;
    notify_leaving(&(int){0});
}

static void before_fclose(struct call *call)
{
    /* A forked child that closes stderr is usually a daemon. Keeping it open would make whoever
     * reads that pipe wait for ever. */
    if ((FILE *)call->arguments[0] == stderr && !journal_has_flag(JOURNAL_FORKED))
        message_keep_open();
}

// clang-format off
#define HOOK(function, before) {#function, .on_entry = (before), .reach = REACH_POINTERS}

static struct hook hooks[] = {
    HOOK(_exit, before_exit), HOOK(_Exit, before_exit), HOOK(quick_exit, before_exit),
    HOOK(daemon, before_daemon),
    HOOK(fclose, before_fclose), /* last, so that it can be left out */
};
// clang-format on

void exit_hooks_start(void (*before_leaving)(const int *status), bool keep_stderr)
{
    notify_leaving = before_leaving;
    hooks_resolve(hooks, COUNT_OF(hooks) - !keep_stderr, NULL);
}

void exit_hooks_adopt(const struct module *module)
{
    hooks_apply(hooks, COUNT_OF(hooks), module);
}
