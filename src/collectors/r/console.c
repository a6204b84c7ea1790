#include "collectors/r/console.h"

#include "collectors/r/api.h"
#include "platform/process.h"
#include "platform/text.h"

#include <limits.h>
#include <string.h>

struct console r_console;

static int (*read_line)(const char *prompt, unsigned char *line, int size, int remember);
static void (*set_busy)(int busy);

static int lines_read;
static int first_code_line; /* since the last expression started; 0 for none */
static bool inside_line;    /* a long one comes in pieces */

static int read_and_count(const char *prompt, unsigned char *buffer, int size, int remember)
{
    int more = read_line(prompt, buffer, size, remember);
    const char *line = (const char *)buffer;

    if (!more)
        return more;
    if (!inside_line) {
        lines_read++;
        if (!first_code_line && !strchr("#\r\n", line[strspn(line, " \t")]))
            first_code_line = lines_read;
    }
    inside_line = !strchr(line, '\n');
    return more;
}

static void notice_expression(int busy)
{
    set_busy(busy);
    /* R is also busy in system() and in downloads, inside some call. */
    if (!busy || (*r.R_GlobalContext)->outer)
        return;
    r_console.line = first_code_line ? first_code_line : lines_read;
    r_console.expressions++;
    first_code_line = 0;
}

static const char *script_argument(void)
{
    for (char **argument = process_arguments(); *argument; argument++) {
        if (strncmp(*argument, "--file=", strlen("--file=")) == 0)
            return *argument + strlen("--file=");
        if (strcmp(*argument, "-f") == 0 && argument[1])
            return argument[1];
        if (strcmp(*argument, "-e") == 0)
            return "-e";
        if (strcmp(*argument, "--args") == 0)
            break;
    }
    return "stdin";
}

void r_console_follow(void)
{
    /* What R's front end puts for a space, to get an argument through its shell script. */
    static const char space[] = "~+~";
    static char path[PATH_MAX];
    struct text text = TEXT_IN(path);
    const char *rest = script_argument();

    for (const char *gap; (gap = strstr(rest, space)); rest = gap + strlen(space)) {
        text_add_bytes(&text, rest, (size_t)(gap - rest));
        text_add(&text, " ");
    }
    text_add(&text, rest);
    r_console.path = path;

    read_line = *r.ptr_R_ReadConsole;
    set_busy = *r.ptr_R_Busy;
    *r.ptr_R_ReadConsole = read_and_count;
    *r.ptr_R_Busy = notice_expression;
}
