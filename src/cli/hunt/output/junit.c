#include "cli/hunt/output/junit.h"

#include "cli/base/memory.h"
#include "cli/base/quote.h"

#include <stdlib.h>
#include <string.h>

/* The text is printable already, so only markup is left to escape. */
static void put_escaped(FILE *out, const char *text, size_t length)
{
    for (size_t i = 0; i < length; i++)
        if (strchr("<>&\"", text[i]) != NULL)
            fprintf(out, "&#%d;", text[i]);
        else
            fputc(text[i], out);
}

static void open_case(FILE *out, const char *name, double seconds)
{
    fputs("    <testcase classname=\"gcstress.hunt\" name=\"", out);
    put_escaped(out, name, strlen(name));
    fprintf(out, "\" time=\"%.3f\">", seconds);
}

static void put_verdict(FILE *out, enum outcome outcome, const char *verdict)
{
    const char *element = outcome == OUTCOME_CLEAN   ? "system-out"
                          : outcome == OUTCOME_FOUND ? "failure"
                                                     : "error";
    fprintf(out, "<%s", element);
    if (outcome != OUTCOME_CLEAN) {
        fprintf(out, " type=\"status %d\" message=\"", outcome);
        put_escaped(out, verdict, strcspn(verdict, "\n"));
        fputc('"', out);
    }
    fputc('>', out);
    put_escaped(out, verdict, strlen(verdict));
    fprintf(out, "</%s>", element);
}

void junit_write(FILE *out, const struct search *search, const char *verdict, double seconds)
{
    fprintf(out,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
            "  <testsuite name=\"gcstress hunt\" tests=\"%zu\" failures=\"%d\" errors=\"%d\""
            " skipped=\"0\" time=\"%.3f\">\n",
            search->pass_count + 1, search->outcome == OUTCOME_FOUND,
            search->outcome > OUTCOME_FOUND, seconds);

    for (const struct pass *pass = search->passes; pass < search->passes + search->pass_count;
         pass++) {
        open_case(out, pass->label, pass->seconds);
        fputs("</testcase>\n", out);
        seconds -= pass->seconds;
    }
    char *command = shell_words((const char *const *)search->subject->command);
    open_case(out, command, seconds > 0 ? seconds : 0);
    put_verdict(out, search->outcome, verdict);
    fputs("</testcase>\n  </testsuite>\n</testsuites>\n", out);
    free(command);
}
