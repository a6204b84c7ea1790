/* Shared by every program: CHECK exits 1 on a false condition, ok() prints the
   verdict, and churn() allocates and frees about the given number of bytes. */
#ifndef CHECK_H
#define CHECK_H
#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MIB ((size_t)1 << 20)
#define CHECK(cond)                                                                                \
    ((cond) ? (void)0 : (dprintf(1, "FAIL %s:%d: %s\n", __FILE__, __LINE__, #cond), _exit(1)))

static inline int ok(void)
{
    return write(1, "ok\n", 3) == 3 ? 0 : 1;
}

static inline void churn(size_t bytes)
{
    for (size_t done = 0; done < bytes; done += 4000) {
        char *p = (char *)malloc(4000);
        CHECK(p);
        p[0] = p[3999] = 1;
        free(p);
    }
}

/* Unlike getrusage, this starts afresh at exec. It allocates nothing. */
static inline long peak_kib(void)
{
    char status[4096] = "";
    int file = open("/proc/self/status", O_RDONLY);
    CHECK(read(file, status, sizeof status - 1) > 0 && close(file) == 0);

    const char *line = strstr(status, "VmHWM:");
    CHECK(line);
    return strtol(line + strlen("VmHWM:"), NULL, 10);
}

static inline int filled(const void *p, int byte, size_t n)
{
    for (size_t i = 0; i < n; i++)
        if (((const unsigned char *)p)[i] != (unsigned char)byte)
            return 0;
    return 1;
}
#endif
