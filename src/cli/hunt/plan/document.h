/* A plan's file as JSON, however an editor saved it. */
#ifndef GCSTRESS_CLI_HUNT_PLAN_DOCUMENT_H
#define GCSTRESS_CLI_HUNT_PLAN_DOCUMENT_H

#include <jansson.h>

/* Fails, naming the cause and its place, unless the file is JSON within PLAN_LIMIT_MIB. */
json_t *document_read(const char *path);

#endif
