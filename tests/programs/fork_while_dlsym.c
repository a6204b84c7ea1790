/* Forks while another thread looks up symbols, and loads a library in each child. */
#include "check.h"
#include <dlfcn.h>
#include <pthread.h>
#include <sys/wait.h>

static void *look_up(void *unused)
{
    for (;;)
        CHECK(dlsym(RTLD_DEFAULT, "puts"));
    return unused;
}

int main(void)
{
    pthread_t thread;

    CHECK(pthread_create(&thread, NULL, look_up, NULL) == 0);
    for (int round = 0; round < 100; round++) {
        int status;
        pid_t child = fork();

        if (child == 0) {
            alarm(60);
            _exit(!dlopen("libm.so.6", RTLD_NOW) || !dlsym(RTLD_DEFAULT, "puts"));
        }
        CHECK(waitpid(child, &status, 0) == child && status == 0);
    }
    return ok();
}
