/* The hooks on libc's functions other than the allocator's. Each part has a `start` function, which
 * looks up the originals, and most have an `adopt` function, which hooks the calls of one
 * module. */
#ifndef GCSTRESS_INTERPOSE_HOOKS_H
#define GCSTRESS_INTERPOSE_HOOKS_H

#include "platform/elf/module.h"

/* dlopen.c: Notices the libraries that a program loads. A wrapper around dlopen would become its
 * caller, and change how it searches, so this only sees it entered. It then looks at the loader's
 * list at the thread's next request that is not the loader's own, and before any dlsym. */

/* Calls `on_load` now and after each load, uncounted and under the loader's lock. The first `known`
 * modules in load order have been seen before; after an unload none counts as seen. */
void dlopen_hooks_start(void (*on_load)(size_t known));

/* Around fork, uncounted: before it in the parent, and after it in the child. */
void dlopen_hooks_before_fork(void);
void dlopen_hooks_forked(void);

/* exec.c: The functions of libc that start a program. Each start is journalled, and the program
 * gets the environment that inheritance.h describes. */

/* `before_leaving` runs with no status before each exec. That may be in a signal handler, or in a
 * child of vfork. */
void exec_hooks_start(void (*before_leaving)(const int *status));
void exec_hooks_adopt(const struct module *module);

/* exit.c: The ways in which programs slip past an exit handler: ls closes stderr first, and dash
 * calls _exit. launching.h deals with exec. */

/* `before_leaving` runs before _exit. That may be in a signal handler, or in a child of vfork. */
void exit_hooks_start(void (*before_leaving)(const int *status), bool keep_stderr);
void exit_hooks_adopt(const struct module *module);

/* thread_names.c: Follows the renaming of threads, so that a journal has their latest names even
 * after a kill. */

void thread_names_start(void);
void thread_names_adopt(const struct module *module);

#endif
