/* The functions of libc that start a program. Each start is journalled, and the program gets the
 * environment that inheritance.h describes. */
#ifndef GCSTRESS_INTERPOSE_LAUNCHING_H
#define GCSTRESS_INTERPOSE_LAUNCHING_H

#include "platform/elf/module.h"

/* `leaving` runs with no status before each exec. That may be in a signal handler, or in a child
 * of vfork. */
void launching_start(void (*leaving)(const int *status));
void launching_adopt(const struct module *module);

#endif
