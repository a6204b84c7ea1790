/* Makes the one struct for each file of code, site, test and spot that any run shows. */
#ifndef GCSTRESS_CLI_HUNT_EXEC_CATALOG_H
#define GCSTRESS_CLI_HUNT_EXEC_CATALOG_H

#include "cli/hunt/model/sites.h"
#include "cli/read/uninstrumented.h"

/* Call it first. It looks up the files that a command names, as seen from its working folder. */
void catalog_open(char *const *command, const char *folder, const char *focus,
                  bool takes_any_program);

/* NULL for no module. */
const struct code *code_of_module(const struct journal_module *module);

/* NULL if the journal does not name its executable. */
const struct code *code_of_program(const struct process *process);
const struct code *code_of_uninstrumented(const struct uninstrumented *program);

const struct known_site *site_of_record(const struct process *process,
                                        const struct journal_full_site *record);

/* It holds only its id until a run shows it. */
const struct known_site *site_with_id(uint64_t id);

struct known_test *test_with_id(uint64_t id, const char *name);
struct spot *spot_of(const struct known_site *site, struct known_test *test);

/* A copy that lasts until exit, and is the same for equal strings. */
const char *lasting_name(const char *name);

#endif
