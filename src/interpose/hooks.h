/* The hooks on libc's functions other than the allocator's. Each part has a `start` function, which
 * looks up the originals, and most have an `adopt` function, which hooks the calls of one
 * module. */
#ifndef GCSTRESS_INTERPOSE_HOOKS_H
#define GCSTRESS_INTERPOSE_HOOKS_H

#include "platform/elf/module.h"

/* dlopen.c notices the libraries that a program loads. dlopen searches by its caller, so a wrapper
 * would change what it finds, and the hook only runs on entry. The loader's list is then read at
 * the thread's next request from outside the loader, and before any dlsym. */

/* Calls `on_load` now and after each load, uncounted and under the loader's lock. The first `known`
 * modules in load order have been seen before; after an unload none counts as seen. */
void dlopen_hooks_start(void (*on_load)(size_t known));

/* Around fork, uncounted: before it in the parent, and after it in the child. */
void dlopen_hooks_before_fork(void);
void dlopen_hooks_forked(void);

/* exec.c hooks the functions that start a program. Each launch is journalled, and the program gets
 * the environment that child_environment.h describes. */

/* `before_leaving` runs with no status before each exec. That may be in a signal handler, or in a
 * child of vfork. */
void exec_hooks_start(void (*before_leaving)(const int *status));
void exec_hooks_adopt(const struct module *module);

/* exit.c hooks the ways in which programs defeat an exit handler: ls closes stderr first, and dash
 * calls _exit. */

/* `before_leaving` runs before _exit. That may be in a signal handler, or in a child of vfork. */
void exit_hooks_start(void (*before_leaving)(const int *status), bool keep_stderr);
void exit_hooks_adopt(const struct module *module);

/* thread_names.c hooks the renaming of threads, so that a journal has their latest names even after
 * a kill. */

void thread_names_start(void);
void thread_names_adopt(const struct module *module);

#endif
