/* Leaks nothing, but holds its only pointers in TLS, a pthread key, an anonymous
   mapping, a blocked thread's stack and a pointer into the middle of a block. */
#include "check.h"
#include <pthread.h>
#include <sys/mman.h>

static __thread char *volatile in_tls;
static char *volatile interior;
static pthread_barrier_t turn;

static char *make(void)
{
    return memset(malloc(200), 'r', 200);
}
static void drop(char *p)
{
    CHECK(filled(p, 'r', 200)), free(p);
}

static void *holder(void *arg)
{
    char *volatile on_stack = make();
    pthread_barrier_wait(&turn);
    pthread_barrier_wait(&turn);
    drop(on_stack);
    return arg;
}

int main(void)
{
    pthread_t t;
    pthread_key_t key;
    char **mapped = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(mapped != MAP_FAILED && pthread_key_create(&key, NULL) == 0);
    *mapped = make();
    in_tls = make();
    interior = make() + 77;
    pthread_setspecific(key, make());
    pthread_barrier_init(&turn, NULL, 2);
    CHECK(pthread_create(&t, NULL, holder, NULL) == 0);
    pthread_barrier_wait(&turn);
    churn(8 * MIB);
    pthread_barrier_wait(&turn);
    pthread_join(t, NULL);
    drop(*mapped), drop(in_tls), drop(interior - 77), drop(pthread_getspecific(key));
    return ok();
}
