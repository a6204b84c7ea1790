/* Each test runs in a process of its own. CK_RUN_CASE=clock picks one file's tests. */
#include "suites.h"

int main(void)
{
    Suite *suite = suite_create("unit");
    TCase *cases[] = {clock_tests(), option_tests(), platform_tests()};

    for (size_t i = 0; i < sizeof cases / sizeof(TCase *); i++) {
        tcase_set_timeout(cases[i], 120);
        suite_add_tcase(suite, cases[i]);
    }

    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_NORMAL);

    int passed = srunner_ntests_run(runner) > 0 && srunner_ntests_failed(runner) == 0;
    srunner_free(runner);
    return !passed;
}
