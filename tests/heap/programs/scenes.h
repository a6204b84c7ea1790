/* For a program with several scenes, of which its argument names one. */
#ifndef SCENES_H
#define SCENES_H

#include "../../programs/check.h"

#include <pthread.h>
#include <stdbool.h>

#define NOINLINE __attribute__((noinline))

struct scene {
    const char *name;
    void (*play)(void);
};

// clang-format off
#define SCENE(function) {#function, function}
// clang-format on

#define PLAY(...)                                                                                  \
    int main(int count, char **words)                                                              \
    {                                                                                              \
        static const struct scene scenes[] = {__VA_ARGS__};                                        \
                                                                                                   \
        for (size_t i = 0; count > 1 && i < sizeof scenes / sizeof *scenes; i++)                   \
            if (strcmp(words[1], scenes[i].name) == 0)                                             \
                return scenes[i].play(), ok();                                                     \
        return 2;                                                                                  \
    }

static inline pthread_t start(void *(*body)(void *), void *argument)
{
    pthread_t thread;

    CHECK(pthread_create(&thread, NULL, body, argument) == 0);
    return thread;
}

/* Each is a point at any factor up to 4096. */
static inline void points(int count)
{
    while (count-- > 0)
        free(malloc(4096));
}

#endif
