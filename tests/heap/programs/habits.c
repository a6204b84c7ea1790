/* Correct programs whose habits a marking, or the heap's own books, could upset. */
#include "scenes.h"

#include <dlfcn.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <malloc.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

enum { SKIPPED = 77, POINTERS = 4096, MARKINGS = 30 };

static void *volatile kept;

static void *pointers[POINTERS];
static atomic_bool rotating;

/* While memmove runs, the last few pointers are only in its vector registers. */
static void *rotate(void *unused)
{
    for (rotating = true; rotating;) {
        kept = pointers[0];
        memmove(pointers, pointers + 1, sizeof pointers - sizeof *pointers);
        pointers[POINTERS - 1] = kept;
    }
    return unused;
}

static void moves_its_pointers(void)
{
    for (size_t i = 0; i < POINTERS; i++)
        pointers[i] = malloc(1);

    pthread_t thread = start(rotate, NULL);
    while (!rotating)
        usleep(100);
    for (int i = 0; i < MARKINGS; i++)
        points(1), usleep(100);
    rotating = false;
    pthread_join(thread, NULL);
}

static void end_in_handler(int number)
{
    points(number);
    exit(ok());
}

static NOINLINE void raise_holding_a_block(void)
{
    void *volatile below_the_signal_stack = malloc(99);

    raise(SIGINT);
    free(below_the_signal_stack);
}

static void ends_on_a_signal_stack_in_its_frame(void)
{
    char stack[65536];
    struct sigaction action = {.sa_handler = end_in_handler, .sa_flags = SA_ONSTACK};

    CHECK(sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL) == 0);
    CHECK(sigaction(SIGINT, &action, NULL) == 0);
    raise_holding_a_block();
}

/* As Python's ctypes does. */
static void looks_free_up_in_its_allocator(void)
{
    void *jemalloc = dlopen("libjemalloc.so.2", RTLD_NOW | RTLD_NOLOAD);
    void (*found)(void *) = dlsym(jemalloc ? jemalloc : dlopen("libc.so.6", RTLD_NOW), "free");

    for (size_t size = 1; size < 100; size++)
        found(memset(malloc(size), 1, size));
    points(3);
}

extern size_t nallocx(size_t size, int flags) __attribute__((weak));

static void fills_what_nallocx_promises(void)
{
    size_t (*found)(size_t, int) = dlsym(RTLD_DEFAULT, "nallocx");

    CHECK(nallocx(100, 0) >= 100);
    free(memset(malloc(100), 1, nallocx(100, 0)));
    free(memset(malloc(100), 1, found(100, 0)));
}

static void doubles_a_vast_untouched_block(void)
{
    CHECK((kept = calloc(200, MIB)) && (kept = realloc(kept, 400 * MIB)));
    CHECK(peak_kib() < 100 << 10);
}

static void starts_a_pid_namespace(void)
{
    int status = -1;

    if (unshare(CLONE_NEWUSER | CLONE_NEWPID) != 0)
        _exit(SKIPPED);
    points(3);
    if (fork() == 0)
        _exit(getpid() != 1);
    CHECK(wait(&status) > 0 && status == 0);
}

static struct sock_fprog *filter_that_kills_on_clone(void)
{
    static struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_clone, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    static struct sock_fprog filter = {sizeof code / sizeof *code, code};

    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    return &filter;
}

static void enters_a_sandbox_by_prctl(void)
{
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, filter_that_kills_on_clone()) == 0);
    points(3);
}

/* As libseccomp does. */
static void enters_a_sandbox_by_syscall(void)
{
    CHECK(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, NULL) == -1);
    CHECK(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, filter_that_kills_on_clone()) == 0);
    points(3);
}

/* The allocator has room for the list, but the table has none for the records of its end. */
static void outgrows_the_table(void)
{
    struct rlimit limit;

    mallopt(M_TOP_PAD, 16 * MIB);
    kept = calloc(1, 100000);
    CHECK(getrlimit(RLIMIT_AS, &limit) == 0);
    CHECK(setrlimit(RLIMIT_AS, &(struct rlimit){0, limit.rlim_max}) == 0);
    for (int i = 0; i < 100000; i++) {
        void **node = malloc(sizeof *node);

        *node = kept;
        kept = node;
    }
    CHECK(setrlimit(RLIMIT_AS, &limit) == 0);
}

PLAY(SCENE(moves_its_pointers), SCENE(ends_on_a_signal_stack_in_its_frame),
     SCENE(looks_free_up_in_its_allocator), SCENE(fills_what_nallocx_promises),
     SCENE(doubles_a_vast_untouched_block), SCENE(starts_a_pid_namespace),
     SCENE(enters_a_sandbox_by_prctl), SCENE(enters_a_sandbox_by_syscall),
     SCENE(outgrows_the_table))
