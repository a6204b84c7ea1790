/* The standard input that every run shares.
 *
 * Each run reads from a pipe of its own. Bytes are copied into that pipe without being taken from
 * the source, and are taken only once some run has read them. So whatever no run reads is left for
 * the source's next reader. What was taken is kept in a file, from which later runs are fed. */
#ifndef GCSTRESS_CLI_HUNT_EXEC_INPUT_H
#define GCSTRESS_CLI_HUNT_EXEC_INPUT_H

#include <poll.h>
#include <stdbool.h>
#include <sys/types.h>

enum { INPUT_LIMIT_MIB = 1024 };

/* All zero, it stands for /dev/null. */
struct input {
    int source;
    mode_t type; /* S_IFREG, S_IFIFO or S_IFSOCK */
    char *kept;  /* the path of what the runs have read so far */
};

/* A terminal, a device or a closed descriptor gives no input. */
struct input input_from(int source, const char *scratch_folder);

/* A descriptor for what the runs have read, which the caller closes, and its length. -1 if they
 * have read nothing. */
int input_open_kept(const struct input *input, off_t *length);

/* One run's share. Several processes may feed from one input at once. */
struct feed {
    const struct input *input;
    int kept;
    int sink;      /* the end of the run's pipe that we write; -1 once the input has ended */
    int outlet;    /* the end that the run reads, which tells how much it has left unread */
    int copier[2]; /* a pipe through which a source that is a pipe is copied */
    int timer;
    long pause_ns;
    off_t offset; /* the bytes written to the sink */
    struct pollfd awaited;
};

/* Returns the descriptor for the run to read, which the caller closes; or -1 with errno set. */
int feed_open(struct feed *feed, const struct input *input);

/* What to wait for before the next step. Another feed may take what was awaited, so step now and
 * then all the same. */
struct pollfd feed_awaits(const struct feed *feed);

/* Passes on what it can without blocking. False with errno set if the input cannot be kept. */
bool feed_step(struct feed *feed);

/* Once the run has ended: takes the last of what it read from the source. Fails as a step does. */
bool feed_close(struct feed *feed);

#endif
