/* What an executable's file says about whether LD_PRELOAD reaches it. */
#ifndef GCSTRESS_CLI_READ_EXECUTABLE_H
#define GCSTRESS_CLI_READ_EXECUTABLE_H

/* Why the loader leaves the library out of a program, and what to do about it, as one line that
 * the caller frees; NULL if its file shows no reason. The program is found as exec finds it, and a
 * script stands for its interpreter. */
char *why_unloadable(const char *program);

#endif
