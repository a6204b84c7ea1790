#include "collectors/collector.h"

const struct collector python_collector = {0};
