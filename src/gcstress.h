/* gcstress: an exact clock of allocated bytes, and a collection at each multiple of a factor.
 *
 * Link with -lgcstress, or look these functions up with dlsym so that the program also runs
 * without the library. Every function may be called from any thread and keeps errno.
 * gcstress(3) is the reference. */
#ifndef GCSTRESS_H
#define GCSTRESS_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/* A request that took the clock to or past a multiple of the factor. Fields may be appended. */
struct gcstress_event {
    uint64_t clock;   /* with the request included */
    uint64_t crossed; /* the multiples that this event stands for, at least 1 */
    size_t size;      /* of the request */
};

typedef void gcstress_collect_fn(const struct gcstress_event *event, void *data);
typedef void gcstress_stop_fn(void *data);

/* Makes `collect` the collector of every thread; NULL restores the configured one.
 *
 * `collect` runs inside malloc, perhaps on several threads at once, and must return. Of libc it
 * may use the malloc family and async-signal-safe functions. What it allocates does not count.
 *
 * The previous callback's `stop`, which may be NULL, runs once, after its last running call has
 * returned. The swap waits for that, so hold no lock that the callback takes. A swap made inside
 * a callback or a `stop` never waits.
 *
 * Returns 0, or -1 with nothing changed if the system has no page left to give. */
int gcstress_set_callback(gcstress_collect_fn *collect, gcstress_stop_fn *stop, void *data);

/* The same slot, for a collector that cannot run inside malloc: a point only makes a collection
 * due, and `collect` runs inside the next gcstress_account or gcstress_account_at. */
int gcstress_set_deferred_callback(gcstress_collect_fn *collect, gcstress_stop_fn *stop,
                                   void *data);

/* The clock: every byte that this process has requested so far. */
uint64_t gcstress_bytes(void);

/* Puts a request to an arena, or to a VM's own heap, on the clock. Call it before allocating.
 * A size of 0 counts nothing, and only gives a deferred callback its turn. */
void gcstress_account(size_t size);

/* The same, naming the script's place, so that each line of a script is a site of its own. */
void gcstress_account_at(size_t size, const char *file, int line);

/* Replaces STRESS_FACTOR. The clock keeps its value; 0 turns points off. */
void gcstress_set_factor(uint64_t bytes);

/* Between these, which nest, this thread counts but does not collect. The multiples that it
 * passes join its next event. */
void gcstress_pause(void);
void gcstress_resume(void);

struct gcstress_usage {
    uint64_t bytes, allocations, collections;
};

/* What the calling thread or task requests during `run`, and nothing else. Nests. */
struct gcstress_usage gcstress_measure(void (*run)(void *), void *data);

/* A task is a fiber or green thread with totals of its own. The name is copied.
 * Returns NULL if the system has no page left to give; the other two functions accept that. */
struct gcstress_task *gcstress_task_new(const char *name);

/* Counts this thread's requests as the task's from now on; NULL means the native thread.
 * A task is entered on one thread at a time. */
void gcstress_task_enter(struct gcstress_task *task);

/* Ends a task that no other thread is in. Its totals stay in the journal. */
void gcstress_task_free(struct gcstress_task *task);

/* A test runner calls these around each test, so that a hunt can tell tests apart. The name is
 * copied, and must be the same in every run. Tests may nest, and threads may each run their own. */
void gcstress_test_begin(const char *name);
void gcstress_test_end(int passed);

/* Before gcstress_test_end, gives the message of the assertion that failed. It is copied. */
void gcstress_test_explain(const char *message);

/* 0 if a hunt has no use for this test in this run. A runner that skips it saves time; one that
 * runs it all the same gets no collection in it. */
int gcstress_test_wanted(const char *name);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
