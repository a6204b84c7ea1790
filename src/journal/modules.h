/* The executable and the libraries of this process, as records in its journal. */
#ifndef GCSTRESS_JOURNAL_MODULES_H
#define GCSTRESS_JOURNAL_MODULES_H

#include "journal/format.h"
#include "platform/elf/module.h"

/* Records the module if it is new, and adds `flags` to its record. 0 without a journal on disk. */
journal_ref journal_module(const struct module *module, uint32_t flags);

/* Records the executable, and returns the hash of its path that SPARED_VARIABLE would list. */
uint64_t journal_executable(void);

/* For each module that is loaded. Notes a runtime of unforced.def, and in a hunt records the
 * module, since it may be code under test that no site lies in. */
void journal_module_loaded(const struct module *module);

/* Copies the parent's records into the child's new journal. */
void journal_modules_forked(void);

#endif
