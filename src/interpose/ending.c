#include "interpose/ending.h"

#include "platform/hook.h"
#include "platform/message.h"

#include <stdio.h>

static void (*announce)(int status);

static void before_exit(struct call *call)
{
    announce((int)call->arguments[0]);
}

static void before_fclose(struct call *call)
{
    if ((FILE *)call->arguments[0] == stderr)
        message_keep_open();
}

static struct hook hooks[] = {
    {.name = "_exit", .on_entry = before_exit},
    {.name = "_Exit", .on_entry = before_exit},
    {.name = "quick_exit", .on_entry = before_exit},
    {.name = "fclose", .on_entry = before_fclose},
};

void ending_start(void (*ended)(int status), bool keep_stderr)
{
    announce = ended;
    hooks_resolve(hooks, COUNT_OF(hooks) - !keep_stderr, NULL);
}

void ending_adopt(const struct module *module)
{
    hooks_apply(hooks, COUNT_OF(hooks), module);
}
