/* suppress TEXT        prints the test: line that accepts TEXT
 * suppress FILE TEXT.. prints the position of each TEXT that the test: lines of FILE accept */
#include "cli/read/suppressions.h"

#include <stdio.h>

int main(int count, char **words)
{
    if (count == 2)
        return puts(suppression_for(SUPPRESS_TEST, words[1])) < 0;
    suppressions_read(words[1]);
    for (int i = 2; i < count; i++)
        if (suppression_matches(SUPPRESS_TEST, words[i]))
            printf("%d\n", i - 2);
    return 0;
}
