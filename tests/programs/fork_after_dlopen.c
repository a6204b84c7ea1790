/* Forks right after dlopen, while another thread walks the loader's list. The child allocates. */
#include "check.h"
#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <sys/wait.h>

static int pass_over(struct dl_phdr_info *module, size_t size, void *data)
{
    return 0;
}

static void *walk(void *unused)
{
    for (;;) {
        dl_iterate_phdr(pass_over, NULL);
    }
    return unused;
}

int main(void)
{
    pthread_t thread;

    CHECK(pthread_create(&thread, NULL, walk, NULL) == 0);
    for (int round = 0; round < 40; round++) {
        int status;

        CHECK(dlopen("libm.so.6", RTLD_NOW));

        pid_t child = fork();
        if (child == 0) {
            alarm(60);
            free(malloc(10));
            _exit(0);
        }
        CHECK(waitpid(child, &status, 0) == child && status == 0);
    }
    return ok();
}
