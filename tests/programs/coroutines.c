/* Allocates on 16 KiB makecontext stacks and on a signal stack. While a coroutine
   is suspended, its mapped stack holds the only pointer to its block. */
#include "check.h"
#include <signal.h>
#include <sys/mman.h>
#include <ucontext.h>

enum { TASKS = 4, STACK = 16384 };
static ucontext_t home, task[TASKS];
static volatile sig_atomic_t finished;

static void *guarded(size_t n)
{
    size_t page = (size_t)getpagesize();
    char *p = mmap(NULL, page + n, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(p != MAP_FAILED && mprotect(p + page, n, PROT_READ | PROT_WRITE) == 0);
    return p + page;
}

static void body(int id)
{
    char *volatile block = memset(malloc(500), id, 500);
    churn(2 * MIB);
    swapcontext(&task[id], &home);
    CHECK(filled(block, id, 500));
    free(block);
    finished++;
}

/* Reached only through raise(), so it may call malloc. */
static void on_signal(int sig)
{
    churn(2 * MIB);
    finished += sig == SIGUSR1;
}

int main(void)
{
    for (int i = 0; i < TASKS; i++) {
        getcontext(&task[i]);
        task[i].uc_stack = (stack_t){.ss_sp = guarded(STACK), .ss_size = STACK};
        task[i].uc_link = &home;
        makecontext(&task[i], (void (*)(void))body, 1, i);
        swapcontext(&home, &task[i]);
    }
    stack_t alt = {.ss_sp = guarded(SIGSTKSZ + STACK), .ss_size = SIGSTKSZ + STACK};
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_ONSTACK};
    CHECK(sigaltstack(&alt, NULL) == 0 && sigaction(SIGUSR1, &action, NULL) == 0);
    raise(SIGUSR1);
    for (int i = 0; i < TASKS; i++)
        swapcontext(&home, &task[i]);
    CHECK(finished == TASKS + 1);
    return ok();
}
