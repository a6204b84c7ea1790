#include "collectors/collector.h"

const struct collector boehm_collector = {0};
