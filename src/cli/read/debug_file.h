/* A module's file on disk with its debug information, opened once and kept until exit. */
#ifndef GCSTRESS_CLI_READ_DEBUG_FILE_H
#define GCSTRESS_CLI_READ_DEBUG_FILE_H

#include "journal/format.h"

#include <elfutils/libdwfl.h>
#include <stdbool.h>

struct debug_file;

/* NULL unless the file is still the one that ran. */
struct debug_file *debug_file_of(const struct journal_module *module);

/* The symbol that covers an address, and the offset into it; or NULL. */
const char *debug_file_symbol(struct debug_file *file, uint64_t address, uint64_t *offset);

/* Finds the compilation unit that holds an address, and turns the address into DWARF's own. */
bool debug_file_unit(struct debug_file *file, Dwarf_Addr *address, Dwarf_Die *unit);

/* The unit after `unit`, or the first after NULL. `bias` is a file's address less DWARF's. */
Dwarf_Die *debug_file_next_unit(struct debug_file *file, Dwarf_Die *unit, Dwarf_Addr *bias);

/* Replaces a scope by the one inside it that holds the address. False if there is none. */
bool debug_scope_step_inward(Dwarf_Die *scope, Dwarf_Addr address);

#endif
