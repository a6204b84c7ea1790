#include "cli/hunt/exec/progress.h"

#include "cli/base/fail.h"
#include "cli/base/quote.h"
#include "cli/hunt/exec/seconds.h"

#include <stdarg.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define ERASE_LINE "\r\033[K"

enum { LINE_SIZE = 512, USUAL_COLUMNS = 80 };

static char doing[LINE_SIZE];
static double started;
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
    if (doing[0] == '\0' || !can_draw())
        return;
    struct winsize size = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
    unsigned seconds = (unsigned)(seconds_now() - started);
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
        started = seconds_now();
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
}
