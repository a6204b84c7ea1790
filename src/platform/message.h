/* Lines for the user, on the file that was standard error at start-up and never on another.
 * Writing is async-signal-safe, is no cancellation point, raises no signal and keeps errno. */
#ifndef GCSTRESS_PLATFORM_MESSAGE_H
#define GCSTRESS_PLATFORM_MESSAGE_H

#include <stdbool.h>

enum { MESSAGE_LIMIT = 1024 };

void message_start(void);
bool message_goes_to_terminal(void);

/* Keeps the file open under another number, for a program that is about to close stderr. */
void message_keep_open(void);

/* Closes that copy in a forked child, which may live long after its parent. */
void message_forked(void);

/* Writes "gcstress: NAME[PID]: LINE" and a newline, in one piece. */
void message_write(const char *line);

#endif
