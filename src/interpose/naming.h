/* Follows the renaming of threads, so that a journal has their latest names even after a kill. */
#ifndef GCSTRESS_INTERPOSE_NAMING_H
#define GCSTRESS_INTERPOSE_NAMING_H

#include "platform/elf/module.h"

void naming_start(void);
void naming_adopt(const struct module *module);

#endif
