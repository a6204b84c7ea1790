/* Calls libc functions that allocate while holding an internal lock (time zone,
   locale, environment, thread attributes), and frees strings that libc allocated. */
#include "check.h"
#include <locale.h>
#include <pthread.h>
#include <time.h>

int main(void)
{
    for (int i = 0; i < 2000; i++) {
        char *zone;
        CHECK(asprintf(&zone, "<Z%04d>%d", i, i % 12) > 0);
        CHECK(setenv("TZ", zone, 1) == 0);
        free(zone);
        tzset();
        if (i % 20)
            continue;
        pthread_attr_t attr;
        CHECK(pthread_getattr_np(pthread_self(), &attr) == 0);
        pthread_attr_destroy(&attr);
        setlocale(LC_ALL, i % 40 ? "C" : "C.UTF-8");
        free(realpath("/", NULL));

        char *text = NULL;
        size_t size = 0;
        FILE *f = open_memstream(&text, &size);
        CHECK(f && fprintf(f, "%30000d", i) == 30000 && fclose(f) == 0);
        free(text);
    }
    return ok();
}
