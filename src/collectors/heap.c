#include "collectors/collector.h"

const struct collector heap_collector = {0};
