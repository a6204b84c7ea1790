/* The units that bytes are attributed to: native threads, and tasks, such as fibers, that a program
 * declares through gcstress.h. Each has its own totals in the journal, and each byte belongs to
 * exactly one. Beyond TASK_LIMIT records, the oldest finished ones are merged into "(others)".
 *
 * These functions take a lock, so call them between uncounted_begin and uncounted_end. */
#ifndef GCSTRESS_CORE_TASK_H
#define GCSTRESS_CORE_TASK_H

#include "gcstress.h"
#include "journal/format.h"

#include <pthread.h>
#include <stdbool.h>

enum { TASK_LIMIT = 4096 };

struct gcstress_task {
    struct journal_task *record;
    unsigned generation;               /* the journal_generation that `record` belongs to */
    char name[JOURNAL_NAME_SIZE];      /* for a forked child's new record */
    pthread_t thread;                  /* of a native thread */
    struct gcstress_task *next;        /* in the list of all tasks */
    struct gcstress_task *next_queued; /* among the finished ones, or the reusable ones */
};

/* Begins with no tasks, at start-up and in a forked child. */
void tasks_restart(void);

/* A task or, given a thread id, a native thread. NULL when there is no memory. */
struct gcstress_task *task_new(const char *name, int tid);
struct gcstress_task *task_new_native(void);
void task_rename(struct gcstress_task *task, const char *name);

/* Lets the task be merged. A native thread keeps its record until the kernel says that it is gone.
 */
void task_finish(struct gcstress_task *task);

/* The task's record in this process's journal; for NULL, that of "(others)". */
struct journal_task *task_record(struct gcstress_task *task);

/* Asks the kernel for the name of the calling thread. */
void task_refresh_name(struct gcstress_task *native);

/* For exit. Refreshes the name of every running thread, and merges the records that the file had
 * no room for into "(others)". */
void tasks_end(void);

/* Renames a running native thread, if it is known. */
void tasks_rename_thread(pthread_t thread, const char *name);

/* The process's totals. Takes no lock, so that a signal handler may end the process. */
struct journal_totals tasks_sum(void);

#endif
