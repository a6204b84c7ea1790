/* Turns addresses into what a journal can keep: a module's record, and an address in its file. */
#ifndef GCSTRESS_JOURNAL_MODULES_H
#define GCSTRESS_JOURNAL_MODULES_H

#include "journal/format.h"
#include "platform/elf/module.h"

/* Records the module if it is new, and adds `flags` to its record. 0 without a journal on disk. */
journal_ref journal_module(const struct module *module, uint32_t flags);

void journal_modules_forked(void);

#endif
