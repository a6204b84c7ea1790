/* Loads and unloads 24 plugins with thread-local data while a thread uses them,
   which makes the loader call malloc and free from inside TLS lookups. */
#include "check.h"
#include <dlfcn.h>
#include <pthread.h>

enum { PLUGINS = 24, ROUNDS = 4 };
static int (*touch[PLUGINS])(void);
static pthread_barrier_t turn;

static void *user(void *arg)
{
    for (int round = 0; round < ROUNDS; round++) {
        pthread_barrier_wait(&turn);
        churn(MIB);
        for (int i = 0; i < PLUGINS; i++)
            CHECK(touch[i]() == 1);
        pthread_barrier_wait(&turn);
    }
    return arg;
}

int main(void)
{
    pthread_t t;
    void *handle[PLUGINS];
    pthread_barrier_init(&turn, NULL, 2);
    CHECK(pthread_create(&t, NULL, user, NULL) == 0);
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < PLUGINS; i++) {
            char name[64];
            snprintf(name, sizeof name, "$ORIGIN/lib/libplugin%d.so", i);
            CHECK((handle[i] = dlopen(name, RTLD_NOW)));
            touch[i] = (int (*)(void))dlsym(handle[i], "plugin_touch");
            CHECK(touch[i] && touch[i]() == 1);
        }
        pthread_barrier_wait(&turn);
        pthread_barrier_wait(&turn);
        for (int i = 0; i < PLUGINS; i++)
            CHECK(dlclose(handle[i]) == 0);
    }
    pthread_join(t, NULL);
    return ok();
}
