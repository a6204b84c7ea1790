/* Where R is in the script that it reads as its console, which has no source references. */
#ifndef GCSTRESS_COLLECTORS_R_CONSOLE_H
#define GCSTRESS_COLLECTORS_R_CONSOLE_H

#include "platform/compiler.h"

struct console {
    const char *path;     /* of the script, or "-e" or "stdin" */
    int line;             /* on which the top-level expression starts */
    unsigned expressions; /* how many have started */
};

extern HIDDEN struct console r_console;

/* Starts to follow a running R's input. */
void r_console_follow(void);

#endif
