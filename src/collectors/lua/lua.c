#include "collectors/collector.h"

const struct collector lua_collector = {0};
