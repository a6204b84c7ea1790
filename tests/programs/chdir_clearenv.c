/* Overwrites its environment strings (as process-title code does), moves into a
   fresh directory, and expects that directory to stay empty. */
#include "check.h"

int main(void)
{
    char dir[] = P_tmpdir "/chdir-XXXXXX";
    CHECK(mkdtemp(dir) && chdir(dir) == 0);
    for (char **e = environ; *e; e++)
        memset(*e, 'x', strlen(*e));
    CHECK(clearenv() == 0);
    churn(16 * MIB);
    CHECK(chdir("/") == 0 && rmdir(dir) == 0);
    return ok();
}
