/* Notices what a program does to itself that would make a helper harm it. */
#ifndef GCSTRESS_PLATFORM_WORLD_SANDBOX_H
#define GCSTRESS_PLATFORM_WORLD_SANDBOX_H

#include "platform/elf/module.h"

/* Watches for the seccomp filters that a module installs through libc, and for Valgrind. */
void sandbox_adopt(const struct module *module);

/* Why no helper may be started, as a clause; or NULL. */
const char *sandbox_objection(void);

#endif
