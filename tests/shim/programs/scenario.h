/* A program of scenarios runs the one that its first argument names, with the rest as numbers. */
#ifndef SCENARIO_H
#define SCENARIO_H

#include "gcstress.h"
#include "programs/check.h"

#include <pthread.h>
#include <sys/wait.h>

struct scenario {
    const char *name;
    void (*run)(void);
};

// clang-format off
#define SCENARIO(name) {#name, name}
// clang-format on

static uint64_t numbers[4];

#define SCENARIOS(...)                                                                             \
    int main(int argc, char **argv)                                                                \
    {                                                                                              \
        static const struct scenario all[] = {__VA_ARGS__};                                        \
                                                                                                   \
        for (int i = 2; i < argc && i < 6; i++)                                                    \
            numbers[i - 2] = strtoull(argv[i], NULL, 0);                                           \
        for (size_t i = 0; argc > 1 && i < sizeof all / sizeof *all; i++)                          \
            if (strcmp(argv[1], all[i].name) == 0)                                                 \
                return all[i].run(), ok();                                                         \
        return 2;                                                                                  \
    }

/* glibc declares that malloc never calls back into its caller's file, so the compiler is told. */
static inline void request(size_t size)
{
    __asm__ volatile("" ::: "memory");
    free(malloc(size));
    __asm__ volatile("" ::: "memory");
}

static inline pthread_t start(void *(*body)(void *), void *data)
{
    pthread_t thread;

    CHECK(pthread_create(&thread, NULL, body, data) == 0);
    return thread;
}

static inline void join(pthread_t thread)
{
    CHECK(pthread_join(thread, NULL) == 0);
}

static inline void await_success(pid_t child)
{
    int status;

    CHECK(child > 0 && waitpid(child, &status, 0) == child && status == 0);
}

/* Sets the factor, and takes the clock to one of its multiples. */
static inline uint64_t align_clock(uint64_t factor)
{
    gcstress_set_factor(0);
    gcstress_account(factor - gcstress_bytes() % factor);
    gcstress_set_factor(factor);
    return gcstress_bytes();
}

/* A callback that keeps what it saw on each thread. */
static __thread struct gcstress_event last_event;
static __thread uint64_t events;

static inline void remember(const struct gcstress_event *event, void *data)
{
    (void)data;
    last_event = *event;
    events++;
}

#endif
