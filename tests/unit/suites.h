#ifndef SUITES_H
#define SUITES_H

#include <check.h>

TCase *clock_tests(void);
TCase *option_tests(void);
TCase *platform_tests(void);

#endif
