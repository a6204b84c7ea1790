/* Keeps a list of 300,000 small blocks alive, then frees it on another thread. */
#include "check.h"
#include <pthread.h>

struct node {
    struct node *next;
    size_t rank;
};
enum { NODES = 300000 };

static void *release(void *head)
{
    size_t expected = NODES;
    for (struct node *n = head, *next; n; n = next) {
        CHECK(n->rank == --expected);
        next = n->next;
        free(n);
    }
    CHECK(expected == 0);
    return NULL;
}

int main(void)
{
    struct node *head = NULL;
    for (size_t i = 0; i < NODES; i++) {
        struct node *n = malloc(sizeof *n);
        CHECK(n);
        *n = (struct node){head, i};
        head = n;
    }
    pthread_t t;
    CHECK(pthread_create(&t, NULL, release, head) == 0);
    pthread_join(t, NULL);
    return ok();
}
