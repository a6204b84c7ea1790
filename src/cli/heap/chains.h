/* What keeps blocks alive: for the stacks that hold the most bytes, the way from a root to a block.
 * Each function covers the marking that reached the most bytes and, if it is another, the latest.
 */
#ifndef GCSTRESS_CLI_HEAP_CHAINS_H
#define GCSTRESS_CLI_HEAP_CHAINS_H

#include "journal/reader.h"

#include <jansson.h>
#include <stdio.h>

void chains_print(FILE *out, int indent, const struct process *process);
json_t *chains_json(const struct process *process);

#endif
