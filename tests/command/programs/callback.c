/* A library that holds a callback and nothing else. */
#include "gcstress.h"

void from_library(const struct gcstress_event *event, void *data)
{
    (void)event, (void)data;
}
