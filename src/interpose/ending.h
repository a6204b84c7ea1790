/* The ways in which programs slip past an exit handler: ls closes stderr first, and dash calls
 * _exit. */
#ifndef GCSTRESS_INTERPOSE_ENDING_H
#define GCSTRESS_INTERPOSE_ENDING_H

#include "platform/module.h"

/* `ended` runs before _exit, perhaps in a signal handler or in a child of vfork. */
void ending_start(void (*ended)(int status), bool keep_stderr);
void ending_adopt(const struct module *module);

#endif
