#include "platform/world/world.h"

#include "platform/elf/hook.h"
#include "platform/text.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { LINK_BYTES = 32 };

#define VALGRIND_PRELOAD "vgpreload_core"

static atomic_bool filter_may_kill; /* it guards no other data, so it needs no order */
static atomic_bool under_valgrind;

/* Whether one instruction of a seccomp filter is sure not to end in a kill or a trap. */
static bool cannot_kill(struct sock_filter rule)
{
    uint32_t action = rule.k & SECCOMP_RET_ACTION_FULL;

    return BPF_CLASS(rule.code) != BPF_RET ||
           (BPF_RVAL(rule.code) == BPF_K &&
            (action == SECCOMP_RET_ALLOW || action == SECCOMP_RET_ERRNO ||
             action == SECCOMP_RET_LOG));
}

/* Checks a filter that is being installed. libseccomp passes NULL to ask what the kernel
 * supports. */
static void notice_filter(uintptr_t address)
{
    const struct sock_fprog *filter = (const struct sock_fprog *)address;

    for (size_t i = 0; filter != NULL && i < filter->len; i++)
        if (!cannot_kill(filter->filter[i]))
            filter_may_kill = true;
}

static void before_prctl(struct call *call)
{
    if ((int)call->arguments[0] == PR_SET_SECCOMP && (int)call->arguments[1] == SECCOMP_MODE_FILTER)
        notice_filter(call->arguments[2]);
}

static void before_syscall(struct call *call)
{
    if ((int)call->arguments[0] == SYS_seccomp &&
        (int)call->arguments[1] == SECCOMP_SET_MODE_FILTER)
        notice_filter(call->arguments[3]);
}

void sandbox_adopt(const struct module *module)
{
    static struct hook hooks[] = {
        {.name = "prctl", .on_entry = before_prctl, .reach = REACH_CALLS},
        {.name = "syscall", .on_entry = before_syscall, .reach = REACH_CALLS},
    };

    /* Every tool of Valgrind's preloads this library. */
    if (starts_with(module->name, VALGRIND_PRELOAD))
        under_valgrind = true;
    if (hooks[0].original == NULL)
        hooks_resolve(hooks, COUNT_OF(hooks), NULL);
    hooks_apply(hooks, COUNT_OF(hooks), module);
}

/* Whether the program has unshared its PID namespace. A helper would see other thread ids there. If
 * it were the first process there, its exit would also close the namespace to the program's own
 * children. */
static bool children_go_to_another_namespace(void)
{
    static const char for_children[] = "/proc/thread-self/ns/pid_for_children";
    static struct stat link; /* the stack may be small */
    char own[LINK_BYTES] = "", theirs[LINK_BYTES] = "";

    /* The link leads nowhere until the namespace has had a process. */
    if (readlink(for_children, theirs, sizeof theirs) < 0)
        return errno == ENOENT && lstat(for_children, &link) == 0;
    return readlink("/proc/thread-self/ns/pid", own, sizeof own) > 0 &&
           memcmp(own, theirs, sizeof own) != 0;
}

const char *why_helper_is_unsafe(void)
{
    if (under_valgrind)
        return "Valgrind cannot run a process that shares the program's memory";
    if (filter_may_kill)
        return "the program has installed a seccomp filter that may kill it for a system call";
    if (children_go_to_another_namespace())
        return "the program's children go to another PID namespace";
    return NULL;
}
