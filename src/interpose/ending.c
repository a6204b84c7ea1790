#include "interpose/ending.h"

#include "platform/hook.h"
#include "platform/message.h"

#include <stdio.h>

static void (*announce)(const int *status);

static void before_exit(struct call *call)
{
    announce(&(int){(int)call->arguments[0]});
}

static void before_exec(struct call *call)
{
    (void)call;
    announce(NULL);
}

static void before_fclose(struct call *call)
{
    if ((FILE *)call->arguments[0] == stderr)
        message_keep_open();
}

static struct hook hooks[] = {
    {.name = "_exit", .on_entry = before_exit},      {.name = "_Exit", .on_entry = before_exit},
    {.name = "quick_exit", .on_entry = before_exit}, {.name = "execl", .on_entry = before_exec},
    {.name = "execle", .on_entry = before_exec},     {.name = "execlp", .on_entry = before_exec},
    {.name = "execv", .on_entry = before_exec},      {.name = "execve", .on_entry = before_exec},
    {.name = "execveat", .on_entry = before_exec},   {.name = "execvp", .on_entry = before_exec},
    {.name = "execvpe", .on_entry = before_exec},    {.name = "fexecve", .on_entry = before_exec},
    {.name = "fclose", .on_entry = before_fclose}, /* last, so that it can be left out */
};

void ending_start(void (*leaving)(const int *status), bool keep_stderr)
{
    announce = leaving;
    hooks_resolve(hooks, COUNT_OF(hooks) - !keep_stderr, NULL);
}

void ending_adopt(const struct module *module)
{
    hooks_apply(hooks, COUNT_OF(hooks), module);
}
