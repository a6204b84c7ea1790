#include "collectors/collector.h"

const struct collector node_collector = {0};
