/* Hashes the folder of a script, so that the hash is the same in another checkout of the project.
 *
 * The root is the folder that the command was started for, or else this process's first working
 * folder. Only the part of a script's folder that it does not share with the root is hashed. */
#ifndef GCSTRESS_CORE_SCRIPT_FOLDER_H
#define GCSTRESS_CORE_SCRIPT_FOLDER_H

#include <stdint.h>

void script_folders_start(void);

/* `script` is a path as a runtime gives it. Only one thread may call this at a time. */
uint64_t script_folder_hash(const char *script);

#endif
