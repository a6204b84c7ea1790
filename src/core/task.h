/* Threads and tasks, each with totals of its own in the journal. A byte belongs to one of them.
 * Past TASK_LIMIT entries, the oldest finished ones merge into "(others)". */
#ifndef GCSTRESS_CORE_TASK_H
#define GCSTRESS_CORE_TASK_H

#include "gcstress.h"
#include "journal/format.h"

#include <stdbool.h>

enum { TASK_LIMIT = 4096 };

struct gcstress_task {
    struct journal_task *record;
    unsigned generation;          /* the journal_generation that `record` belongs to */
    char name[JOURNAL_NAME_SIZE]; /* for a forked child's new record */
    struct gcstress_task *next_known, *next_finished;
};

void tasks_start(void);
void tasks_forked(void);

/* A task or, given a thread id, a native thread. NULL when there is no memory. */
struct gcstress_task *task_new(const char *name, int tid);
void task_rename(struct gcstress_task *task, const char *name);
void task_finish(struct gcstress_task *task);

/* The task's record in this process's journal. */
struct journal_task *task_record(struct gcstress_task *task);

/* Adds to the totals of a thread that has finished, whose record may have merged since. */
void task_add_late(struct gcstress_task *task, uint64_t id, const struct journal_totals *totals);

/* Asks the kernel for the name of the calling thread, or of every running one. */
void task_refresh_name(struct gcstress_task *native);
void tasks_refresh_names(void);

/* The process's totals. Takes no lock, so that a signal handler may end the process. */
struct journal_totals tasks_sum(void);

#endif
