/* The standard input that every run shares.
 *
 * What arrives is kept in a file, from whose start each run is fed. The source is read only as
 * fast as some run takes it, so a pipe that never closes holds nothing up. */
#ifndef GCSTRESS_CLI_HUNT_EXEC_INPUT_H
#define GCSTRESS_CLI_HUNT_EXEC_INPUT_H

#include <poll.h>
#include <stdbool.h>
#include <sys/types.h>

enum { INPUT_LIMIT_MIB = 1024 };

/* All zero, it stands for /dev/null. */
struct input {
    int source;
    char *kept; /* the path of what has been read so far */
};

/* A terminal, a device or a closed descriptor gives no input. */
struct input input_from(int source, const char *scratch_folder);

/* Copies what was read to a file. False if that is nothing. */
bool input_save(const struct input *input, const char *path);

/* One run's share. Several processes may feed from one input at once. */
struct feed {
    int source, kept;
    int sink; /* -1 once the input has ended or the run has closed it */
    off_t offset;
    bool starved;
};

/* Returns the descriptor for the run to read, or -1 with errno set. */
int feed_open(struct feed *feed, const struct input *input);

/* What to wait for before the next step. Another feed may take what was awaited, so step now and
 * then all the same. */
struct pollfd feed_awaits(const struct feed *feed);

/* Passes on what it can without blocking. False with errno set if the input cannot be kept. */
bool feed_step(struct feed *feed);

#endif
