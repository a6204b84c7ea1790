#include "collectors/collector.h"

const struct collector ruby_collector = {0};
