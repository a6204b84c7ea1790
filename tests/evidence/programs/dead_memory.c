/* Uses of freed memory and reads past the end. Under OLD_KERNEL, madvise knows no guard markers. */
#include "../../heap/programs/scenes.h"
#include "gcstress.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <setjmp.h>
#include <signal.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

// NOLINTBEGIN(clang-analyzer-*): the misuse is on purpose

#pragma weak gcstress_test_begin
#pragma weak gcstress_test_end

enum { GUARD_INSTALL = 102, MANY = 100000 };

static volatile char sink;

static NOINLINE char *make(size_t size)
{
    return malloc(size); /* made */
}

static NOINLINE void drop(char *block)
{
    free(block); /* freed */
}

static NOINLINE void peek(const char *address)
{
    sink = *address; /* read */
}

static void read_after_free(void)
{
    char *block = make(48);

    drop(block);
    gcstress_test_begin("reads");
    peek(block + 5);
}

static void read_after_realloc(void)
{
    char *block = make(48);

    CHECK(realloc(block, 49) != NULL);
    peek(block + 5);
}

static void read_past_end(void)
{
    peek(make(48) + 48);
}

static void unterminated_string(void)
{
    sink = (char)strlen(memcpy(make(5), "hello", 5));
}

static void write_into_padding(void)
{
    char *block = make(5);

    block[5] = 0;
    drop(block);
}

static void freed_twice(void)
{
    char *block = make(48);

    drop(block);
    free(block);
}

static void write_after_free(void)
{
    char *block = make(48);

    gcstress_test_begin("writes");
    drop(block);
    block[20] = 1;
    gcstress_test_end(1);
    gcstress_test_begin("innocent");
    gcstress_test_end(1);
}

static void write_after_large_free(void)
{
    char *block = make(2 << 20);

    drop(block);
    block[5000] = 1;
}

static void busy(void)
{
    for (int i = 0; i < MANY; i++)
        drop(memset(make(i % 100), 1, i % 100));
}

static void read_after_busy(void)
{
    busy();
    read_after_free();
}

/* Prints the peak of resident memory, in MiB. */
/* Prints the MiB in use. getrusage would include the peak of the process that started this one. */
static void many_in_use(void)
{
    char sizes[128];

    for (int i = 0; i < MANY; i++)
        *make(16) = 1;

    FILE *file = fopen("/proc/self/statm", "r");
    CHECK(file != NULL && fgets(sizes, sizeof sizes, file) != NULL);
    printf("%ld\n", strtol(strchr(sizes, ' '), NULL, 10) * sysconf(_SC_PAGESIZE) >> 20);
}

static void limited_later(void)
{
    drop(make(1));
    CHECK(setrlimit(RLIMIT_AS, &(struct rlimit){1 << 30, 1 << 30}) == 0);
    CHECK(make(256 << 20) != NULL);
    for (int i = 0; i < 2000; i++)
        drop(make(1 << 20));
}

static sigjmp_buf recovery;

static void jump_back(int number)
{
    siglongjmp(recovery, 1);
}

static void own_protection(void)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *block = make(3 * page), *inside = (char *)(((uintptr_t)block + page) & -page);

    signal(SIGSEGV, jump_back);
    CHECK(mprotect(inside, page, PROT_NONE) == 0);
    if (sigsetjmp(recovery, 1) == 0)
        peek(inside);
    CHECK(mprotect(inside, page, PROT_READ | PROT_WRITE) == 0);
    drop(block);
}

static void two_tests_that_are_caught(void)
{
    signal(SIGSEGV, jump_back);
    if (sigsetjmp(recovery, 1) == 0)
        read_after_free();
    gcstress_test_end(0);
    gcstress_test_begin("overflows");
    if (sigsetjmp(recovery, 1) == 0)
        read_past_end();
    gcstress_test_end(0);
}

static void locked_memory(void)
{
    drop(make(1));
    if (mlockall(MCL_CURRENT | MCL_FUTURE | MCL_ONFAULT) != 0)
        _exit(77);
    for (int i = 0; i < MANY / 5; i++)
        drop(memset(make(100), 1, 100));
    CHECK(peak_kib() < 64 << 10);
}

static void few_mappings(void)
{
    int lines = 0;

    for (int i = 0; i < 3000; i++) {
        char *first = memset(make(8), 1, 8), *second = memset(make(8), 1, 8);

        if (i % 1000 == 0 && fork() == 0)
            _exit(0);
        drop(i % 2 ? first : second);
        drop(i % 2 ? second : first);
    }

    FILE *maps = fopen("/proc/self/maps", "r");
    for (int letter; (letter = getc(maps)) != EOF;)
        lines += letter == '\n';
    CHECK(lines < 500);
}

static void *churn_in_thread(void *unused)
{
    for (int i = 0; i < 3000; i++)
        drop(realloc(memset(make(i % 100 + 1), 1, i % 100), 5000));
    return unused;
}

static void threads(void)
{
    pthread_t others[] = {start(churn_in_thread, NULL), start(churn_in_thread, NULL)};

    churn_in_thread(NULL);
    for (int i = 0; i < 2; i++)
        pthread_join(others[i], NULL);
}

__attribute__((constructor)) static void become_old_kernel(int count, char **words)
{
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_madvise, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[2])),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, GUARD_INSTALL, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EINVAL),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };

    if (!getenv("OLD_KERNEL"))
        return;
    unsetenv("OLD_KERNEL");
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
                &(struct sock_fprog){sizeof filter / sizeof *filter, filter}) == 0);
    execv(words[0], words);
}

PLAY(SCENE(read_after_free), SCENE(read_after_realloc), SCENE(read_past_end),
     SCENE(unterminated_string), SCENE(write_into_padding), SCENE(freed_twice),
     SCENE(write_after_free), SCENE(write_after_large_free), SCENE(busy), SCENE(read_after_busy),
     SCENE(many_in_use), SCENE(limited_later), SCENE(threads), SCENE(own_protection),
     SCENE(two_tests_that_are_caught), SCENE(locked_memory), SCENE(few_mappings))
// NOLINTEND(clang-analyzer-*)
