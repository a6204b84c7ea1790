#include "platform/process.h"

#include "platform/text.h"

#include <errno.h>
#include <fnmatch.h>
#include <locale.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* Where the kernel left the count of arguments, the arguments and the environment. */
extern void *__libc_stack_end;

char **process_arguments(void)
{
    return (char **)__libc_stack_end + 1;
}

static char **pinned_environment;

void process_pin_environment(char **environment)
{
    pinned_environment = environment;
}

char **process_environment(void)
{
    static char *none[1];

    if (getauxval(AT_SECURE))
        return none;
    if (pinned_environment)
        return pinned_environment;
    return environ ? environ : process_arguments() + *(long *)__libc_stack_end + 1;
}

const char *process_own_name(void)
{
    static char name[128];

    if (!name[0]) {
        const char *first = process_arguments()[0];
        struct text text = TEXT_IN(name);

        text_add(&text, first && *path_name(first) ? path_name(first) : "?");
    }
    return name;
}

void process_folder(char *buffer, size_t size)
{
    /* libc's getcwd may allocate. */
    if (syscall(SYS_getcwd, buffer, size) < 0 || buffer[0] != '/')
        buffer[0] = '\0';
}

static uint64_t time_ns(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

uint64_t process_time_ns(void)
{
    return time_ns(CLOCK_MONOTONIC);
}

uint64_t thread_cpu_time_ns(void)
{
    return time_ns(CLOCK_THREAD_CPUTIME_ID);
}

bool pattern_matches(const char *pattern, const char *string)
{
    /* In a multibyte locale fnmatch allocates. The C locale is a static object. */
    int saved = errno;
    locale_t own = uselocale(newlocale(LC_ALL_MASK, "C", NULL));
    bool matches = fnmatch(pattern, string, 0) == 0;

    uselocale(own);
    errno = saved;
    return matches;
}
