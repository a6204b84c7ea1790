/* Closes every inherited descriptor as a daemon does, reuses the numbers for its
   own file, and expects nobody else to write to that file or close them. */
#include "check.h"
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

int main(void)
{
    churn(2 * MIB);
    closefrom(3);
    CHECK(memfd_create("data", 0) == 3);
    int top = 3;
    while (top < 1023 && dup2(3, top + 1) >= 0)
        top++;
    churn(64 * MIB);
    struct stat st;
    CHECK(fstat(3, &st) == 0 && st.st_size == 0);
    for (int fd = 3; fd <= top; fd++)
        CHECK(fcntl(fd, F_GETFD) == 0);
    return ok();
}
