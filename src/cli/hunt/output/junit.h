/* A hunt as JUnit XML: a test case for each pass that passed, and one for the verdict. */
#ifndef GCSTRESS_CLI_HUNT_OUTPUT_JUNIT_H
#define GCSTRESS_CLI_HUNT_OUTPUT_JUNIT_H

#include "cli/hunt/search/search.h"

#include <stdio.h>

/* A finding is a failure. Any other outcome but a clean one is an error, since it is no pass. */
void junit_write(FILE *out, const struct search *search, const char *verdict, double seconds);

#endif
