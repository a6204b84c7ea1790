/* Leaves no process behind, not even a daemon that has left its session. */
#ifndef GCSTRESS_CLI_HUNT_EXEC_DESCENDANTS_H
#define GCSTRESS_CLI_HUNT_EXEC_DESCENDANTS_H

/* From now on, an orphan below this process becomes its child. */
void descendants_adopt(void);

/* Kills and reaps every process below this one that it may signal. */
void descendants_end(void);

#endif
