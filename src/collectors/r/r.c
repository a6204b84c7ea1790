#include "collectors/collector.h"

const struct collector r_collector = {0};
