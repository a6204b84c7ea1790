/* Scenes that lose a block of LOST bytes where a stale copy of its address remains, and scenes that
 * keep their blocks in unlikely places. */
#include "scenes.h"

#include <dlfcn.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ucontext.h>

/* NOLINTBEGIN(clang-analyzer-*): the leaks are the point */
enum { LOST = 123 };

static void *volatile kept;
static pthread_barrier_t turn;

static NOINLINE void lose(void)
{
    kept = malloc(LOST); /* lose */
    kept = NULL;
}

/* Leaves copies well below its caller's frame. */
static NOINLINE void lose_in_deep_frame(void)
{
    void *volatile copies[2048];

    copies[0] = malloc(LOST);
    for (int i = 1; i < 1024; i++)
        copies[i] = copies[0];
}

static void *wait_twice(void *first)
{
    if (first != NULL)
        ((void (*)(void))first)();
    pthread_barrier_wait(&turn);
    pthread_barrier_wait(&turn);
    return NULL;
}

static void beside_blocked_thread(void (*there)(void), void (*here)(void))
{
    pthread_barrier_init(&turn, NULL, 2);
    pthread_t thread = start(wait_twice, (void *)there);
    pthread_barrier_wait(&turn);
    if (here != NULL)
        here();
    points(3);
    pthread_barrier_wait(&turn);
    pthread_join(thread, NULL);
}

static void lost_beside_blocked_thread(void)
{
    beside_blocked_thread(NULL, lose);
}

static void lost_in_dead_stack(void)
{
    lose_in_deep_frame();
    points(3);
}

static void lost_in_dead_stack_of_blocked_thread(void)
{
    beside_blocked_thread(lose_in_deep_frame, NULL);
}

static void *hold_argument(void *argument)
{
    void *volatile copy = argument;

    return copy;
}

static void lost_in_ended_thread(void)
{
    kept = malloc(LOST);
    pthread_join(start(hold_argument, kept), NULL);
    kept = NULL;
    points(3);
}

static void *lose_in_freed_block(void *size)
{
    void **volatile holder = malloc((size_t)size);

    holder[5] = malloc(LOST);
    free(holder);
    return NULL;
}

static void lost_in_freed_block(void)
{
    lose_in_freed_block((void *)100);
    points(3);
}

static void lost_in_freed_mapping(void)
{
    lose_in_freed_block((void *)MIB);
    points(3);
}

static void lost_in_freed_block_of_other_arena(void)
{
    pthread_join(start(lose_in_freed_block, (void *)100), NULL);
    points(3);
}

/* The allocator shrinks it in place, and its free space then has the address. */
static void lost_in_free_space(void)
{
    void **volatile holder = malloc(127000);

    holder[15870] = malloc(LOST);
    kept = realloc(holder, 113000);
    points(3);
}

/* jemalloc keeps keys for ranges of addresses there, and one may be the very address of a block. A
 * counter stands in for such a key. */
static void lost_in_storage_of_jemalloc(void)
{
    int (*control)(const char *, void *, size_t *, void *, size_t) = dlsym(RTLD_DEFAULT, "mallctl");
    uint64_t *counter;

    if (control("thread.deallocatedp", &counter, &(size_t){sizeof counter}, NULL, 0) != 0)
        abort();
    *counter = (uintptr_t)malloc(LOST);
    points(3);
}

/* A large block has a mapping of its own, and this one points to itself. */
static void lost_large_cycle(void)
{
    kept = malloc(3 * MIB);
    ((void **)kept)[300000] = (char *)kept + 2 * MIB;
    kept = NULL;
    points(3);
}

static void lost_before_fork(void)
{
    lose();
    if (fork() == 0) {
        points(3);
        exit(0);
    }
    wait(NULL);
}

static void lost_in_child(void)
{
    if (fork() == 0) {
        lose();
        exit(0);
    }
    wait(NULL);
}

static void *outlive_main(void *main_thread)
{
    pthread_join((pthread_t)main_thread, NULL);
    points(3);
    exit(ok());
}

static void lost_after_main_thread_ended(void)
{
    lose_in_deep_frame();
    start(outlive_main, (void *)pthread_self());
    pthread_exit(NULL);
}

static NOINLINE char *make_name(void)
{
    return strdup("a name");
}

/* A list of ten, each with a name. */
static void lost_list(void)
{
    for (int i = 0; i < 10; i++) {
        void **node = malloc(16); /* node */

        node[0] = kept;
        node[1] = make_name();
        kept = node;
    }
    kept = NULL;
}

static void lost_and_failing(void)
{
    lose();
    exit(7);
}

static void server(void)
{
    for (;;) {
        lose();
        points(1);
        usleep(1000);
    }
}

static void forbid_ptrace(void)
{
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_ptrace, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };

    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, code}) == 0);
}

static void thread_cannot_be_stopped(void)
{
    forbid_ptrace();
    pthread_barrier_init(&turn, NULL, 2);
    start(wait_twice, (void *)lose);
    pthread_barrier_wait(&turn);
    points(3);
}

static void hidden_for_a_while(void)
{
    static volatile uintptr_t hidden;

    hidden = ~(uintptr_t)malloc(LOST);
    points(3);
    free((void *)~hidden);
}

static void held_only_by_realloc(void)
{
    kept = calloc(1, 64);
    *(void **)kept = malloc(LOST);
    for (size_t size = 4096; size < 4100; size++) {
        points(2);
        kept = realloc(__atomic_exchange_n(&kept, NULL, __ATOMIC_RELAXED), size);
    }
}

static void held_in_odd_mappings(void)
{
    int anonymous = MAP_ANONYMOUS | MAP_NORESERVE, writable = PROT_READ | PROT_WRITE;
    void **shared = mmap(NULL, 4096, writable, MAP_SHARED | anonymous, -1, 0);
    void **sealed = mmap(NULL, 4096, writable, MAP_PRIVATE | anonymous, -1, 0);
    void **vast = mmap(NULL, MIB << 16, writable, MAP_PRIVATE | anonymous, -1, 0);

    CHECK(shared != MAP_FAILED && sealed != MAP_FAILED);
    *shared = malloc(1);
    *sealed = malloc(2);
    CHECK(mprotect(sealed, 4096, PROT_READ) == 0);
    if (vast != MAP_FAILED) /* a system may refuse to overcommit */
        vast[(MIB << 12) + 77] = malloc(3);
    points(3);

    /* glibc's heaps start at such round addresses, but looking for one must not map a page. */
    unsigned char resident = 0;
    if (vast != MAP_FAILED)
        CHECK(mincore((void *)(((uintptr_t)vast | (64 * MIB - 1)) + 1), 1, &resident) == 0);
    CHECK(resident == 0);
}

static void held_past_the_break(void)
{
    points(1);
    void **own = sbrk(8192);

    own[1000] = malloc(LOST);
    churn(MIB);
}

static void held_far_inside_a_large_block(void)
{
    kept = calloc(40, MIB);
    kept = (char *)kept + 33 * MIB;
    *(void **)kept = malloc(0);
    points(3);
}

static void *return_block(void *unused)
{
    (void)unused;
    return malloc(LOST);
}

static void held_as_result_of_unjoined_thread(void)
{
    pthread_t thread = start(return_block, NULL);
    void *result;

    for (int i = 0; i < 5; i++)
        points(1), usleep(2000);
    pthread_join(thread, &result);
    free(result);
}

static ucontext_t outside, inside;

static void in_coroutine(void)
{
    points(3);
}

static NOINLINE void switch_holding_a_block(void)
{
    void *volatile below_the_coroutine = malloc(LOST);

    swapcontext(&outside, &inside);
    free(below_the_coroutine);
}

static void held_below_a_coroutine(void)
{
    char stack[65536];

    getcontext(&inside);
    inside.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    inside.uc_link = &outside;
    makecontext(&inside, in_coroutine, 0);
    switch_holding_a_block();
}

static void held_by_the_caller_of_exit(void)
{
    void *volatile local = malloc(LOST);

    exit(local == NULL || ok());
}

/* glibc keeps these beside a pointer into the thread's descriptor, as it does the thread's id. */
static void *fill_keys(void *value)
{
    pthread_key_t key;

    while (pthread_key_create(&key, NULL) == 0 && key < 32)
        pthread_setspecific(key, value);
    points(3);
    return NULL;
}

static void held_beside_thread_with_small_numbers(void)
{
    kept = malloc(LOST);
    pthread_join(start(fill_keys, (void *)3000), NULL);
}

static void *_Atomic passed[8];

static void *shuffle(void *seed)
{
    for (size_t i = (size_t)seed; i < 3000; i++) {
        void **outer = malloc(16 + i % 200);

        outer[0] = malloc(i % 300);
        outer = atomic_exchange(&passed[i * 7 % 8], realloc(outer, 16 + i % 500));
        if (outer != NULL)
            free(outer[0]);
        free(outer);
    }
    return NULL;
}

static void held_by_busy_threads(void)
{
    for (int round = 0; round < 3; round++) {
        pthread_t threads[4];

        for (size_t i = 0; i < 4; i++)
            threads[i] = start(shuffle, (void *)(i * 700));
        for (size_t i = 0; i < 4; i++)
            pthread_join(threads[i], NULL);
    }
}
/* NOLINTEND(clang-analyzer-*) */

PLAY(SCENE(lose), SCENE(lost_beside_blocked_thread), SCENE(lost_in_dead_stack),
     SCENE(lost_in_dead_stack_of_blocked_thread), SCENE(lost_in_ended_thread),
     SCENE(lost_in_freed_block), SCENE(lost_in_freed_mapping),
     SCENE(lost_in_freed_block_of_other_arena), SCENE(lost_in_free_space),
     SCENE(lost_in_storage_of_jemalloc), SCENE(lost_large_cycle), SCENE(lost_before_fork),
     SCENE(lost_in_child), SCENE(lost_after_main_thread_ended), SCENE(lost_list),
     SCENE(lost_and_failing), SCENE(server), SCENE(thread_cannot_be_stopped),
     SCENE(hidden_for_a_while), SCENE(held_only_by_realloc), SCENE(held_in_odd_mappings),
     SCENE(held_past_the_break), SCENE(held_far_inside_a_large_block),
     SCENE(held_as_result_of_unjoined_thread), SCENE(held_below_a_coroutine),
     SCENE(held_by_the_caller_of_exit), SCENE(held_beside_thread_with_small_numbers),
     SCENE(held_by_busy_threads))
