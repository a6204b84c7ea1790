#include "cli/hunt/output/progress.h"

#include "cli/base/fail.h"
#include "cli/base/quote.h"
#include "cli/base/seconds.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define ERASE_LINE "\r\033[K"

enum { LINE_SIZE = 512, USUAL_COLUMNS = 80, SILENCE_SECONDS = 20 };

static char doing[LINE_SIZE];
static double started, last_line;
static bool is_drawn;

/* A job in the background must not draw over what its user is typing. */
static bool can_draw(void)
{
    const char *terminal = getenv("TERM");
    pid_t foreground = tcgetpgrp(STDERR_FILENO);
    return isatty(STDERR_FILENO) && (terminal == NULL || strcmp(terminal, "dumb") != 0) &&
           (foreground <= 0 || foreground == getpgrp());
}

void progress_tick(void)
{
    unsigned seconds = (unsigned)(seconds_now() - started);
    if (doing[0] == '\0')
        return;
    if (!can_draw()) {
        if (seconds_now() - last_line >= SILENCE_SECONDS)
            progress_done("[%u:%02u] %s", seconds / 60, seconds % 60, doing);
        return;
    }

    struct winsize size = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
    char *whole = formatted("[%u:%02u] %s", seconds / 60, seconds % 60, doing);
    char *line = printable_within(whole, size.ws_col > 0 ? size.ws_col - 1U : USUAL_COLUMNS - 1);
    fprintf(stderr, ERASE_LINE "%s", line);
    is_drawn = true;
    free(line);
    free(whole);
}

void progress_clear(void)
{
    if (is_drawn)
        fputs(ERASE_LINE, stderr);
    is_drawn = false;
}

void progress_doing(const char *format, ...)
{
    if (started == 0)
        started = last_line = seconds_now();
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(doing, sizeof doing, format, arguments);
    va_end(arguments);
    progress_tick();
}

void progress_done(const char *format, ...)
{
    char line[LINE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    progress_clear();
    tell("%s", line);
    last_line = seconds_now();
}

void progress_forecast(const struct forecast *forecast)
{
    if (forecast->collections == 0)
        return;
    size_t at_once = forecast->jobs < forecast->passes ? forecast->jobs : forecast->passes;
    double work =
        (double)forecast->passes * forecast->run_seconds + (double)forecast->collections_us / 1e6;
    unsigned seconds = (unsigned)(work / (double)at_once) + 1;
    char *tests = forecast->tests > 0
                      ? formatted("%zu test%s", forecast->tests, plural(forecast->tests))
                      : copy_of("the command");
    char *time =
        seconds < 120 ? formatted("%u s", seconds) : formatted("%u min", (seconds + 30) / 60);
    progress_done("hunting %s in %zu pass%s with up to %" PRIu64
                  " collections, which takes about %s if nothing fails",
                  tests, forecast->passes, forecast->passes == 1 ? "" : "es", forecast->collections,
                  time);
    free(time);
    free(tests);
}
