/* The ways in which programs slip past an exit handler: ls closes stderr first, and dash calls
 * _exit. launching.h deals with exec. */
#ifndef GCSTRESS_INTERPOSE_ENDING_H
#define GCSTRESS_INTERPOSE_ENDING_H

#include "platform/elf/module.h"

/* `leaving` runs before _exit. That may be in a signal handler, or in a child of vfork. */
void ending_start(void (*leaving)(const int *status), bool keep_stderr);
void ending_adopt(const struct module *module);

#endif
