/* What a hunt tells its user at the end. */
#ifndef GCSTRESS_CLI_HUNT_OUTPUT_VERDICT_H
#define GCSTRESS_CLI_HUNT_OUTPUT_VERDICT_H

#include "cli/hunt/search/search.h"

/* Printable lines, of which the first sums it up. The caller frees it. */
char *verdict_text(const struct search *search, const char *out_folder);

#endif
