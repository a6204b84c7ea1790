/* The journals of a folder, as a tree of processes. */
#ifndef GCSTRESS_CLI_READ_TREE_H
#define GCSTRESS_CLI_READ_TREE_H

#include "journal/reader.h"

enum process_state {
    PROCESS_EXITED,   /* header.exit_status holds */
    PROCESS_REPLACED, /* by exec; the next program has a journal too */
    PROCESS_RUNNING,
    PROCESS_STOPPED_SHORT, /* by a signal, or by an exec or exit that the library did not see */
};

struct member {
    struct process process;
    char *path;
    enum process_state state;
    const struct member *origin; /* what forked it or ran before its exec; or NULL */
    size_t depth;                /* in forks from a root */
};

struct tree {
    struct member *members; /* in order of start */
    size_t count;
    char **problems; /* a line for each journal that could not be read, or not wholly */
    size_t problem_count;
    const char *damage; /* the first of those that is about a process's journal, or NULL */
    bool lacks_journal; /* some process could not create its journal */
};

/* Keeps the `newest` events of each process. False with errno set if the folder cannot be listed,
 * and the tree is then empty. A single journal may stand for the folder. */
bool tree_read(struct tree *tree, const char *folder, size_t newest);
void tree_free(struct tree *tree);

/* The same, of only those journals whose header has this `run`. */
enum { ANY_RUN = 0 };
bool tree_read_run(struct tree *tree, const char *folder, size_t newest, uint32_t run);

/* The last program that ran with this pid, or NULL. */
const struct member *tree_find(const struct tree *tree, int pid);

/* Whether it is just the moment between a fork and its exec, which a person need not see. */
bool is_fork_before_exec(const struct member *member);

#endif
