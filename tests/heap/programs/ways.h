/* For the programs with one fault each: PROGRAM WAY main|thread [SIZE [CHURN]] runs `body`.
 * The tests find source lines by the comments at their ends. */
#ifndef WAYS_H
#define WAYS_H

#include "../../programs/check.h"

#include <malloc.h>
#include <pthread.h>

static const char *way;
static size_t size = 24, churned;

static void body();

static bool by(const char *name)
{
    return strcmp(way, name) == 0;
}

/* NOLINTBEGIN(clang-analyzer-*): the faults are the point */
static char *obtain()
{
    void *block = nullptr;

    if (by("malloc"))
        block = malloc(size); /* malloc */
    if (by("calloc"))
        block = calloc(size, 1); /* calloc */
    if (by("realloc"))
        block = realloc(malloc(size - 1), size); /* realloc */
    if (by("posix_memalign"))
        CHECK(posix_memalign(&block, 64, size) == 0); /* posix_memalign */
    if (by("aligned_alloc"))
        block = aligned_alloc(8, size); /* aligned_alloc */
    if (by("memalign"))
        block = memalign(256, size); /* memalign */
    if (by("valloc"))
        block = valloc(size); /* valloc */
    if (by("new"))
        block = new char[size]; /* new */
    CHECK(block != nullptr);
    return static_cast<char *>(block);
}

static void give_back(char *block)
{
    if (by("new"))
        delete[] block; /* delete */
    else
        free(block); /* free */
}
/* NOLINTEND(clang-analyzer-*) */

static void *in_thread(void *)
{
    body();
    return nullptr;
}

int main(int count, char **words) /* NOLINT(misc-definitions-in-headers) */
{
    pthread_t thread;

    way = words[1];
    size = count > 3 ? strtoul(words[3], nullptr, 0) : size;
    churned = count > 4 ? strtoul(words[4], nullptr, 0) : 0;
    if (strcmp(words[2], "main") == 0)
        body();
    else
        CHECK(!pthread_create(&thread, nullptr, in_thread, nullptr) &&
              !pthread_join(thread, nullptr));
    return ok();
}

#endif
