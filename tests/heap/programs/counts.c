/* At its second point, with a factor of 4096, it has 6 live blocks, 10 dropped ones, 3 brand-new
 * ones, and has freed 2 since the first. It takes no care to wipe its stack or its registers. */
#include "../../programs/check.h"

static void *volatile live[6], *volatile dropped[10], *volatile fresh[3];

int main(void)
{
    for (int i = 0; i < 6; i++)
        live[i] = malloc(10);
    for (int i = 0; i < 10; i++)
        dropped[i] = malloc(20); /* dropped */

    void *volatile doomed = malloc(7);
    void *volatile first_point = malloc(4096);
    free(first_point);
    free(doomed);
    for (int i = 0; i < 10; i++)
        dropped[i] = NULL;
    for (int i = 0; i < 3; i++)
        fresh[i] = malloc(30);

    void *volatile second_point = malloc(4096);
    free(second_point);
    return ok();
}
