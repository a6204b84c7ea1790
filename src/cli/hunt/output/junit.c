/* A test case for each pass, each finding and each test that was set aside. A finding is a failure.
 * Any other status but 0 is an error, since it is no pass. */
#include "cli/hunt/output/output.h"

#include "cli/base/quote.h"

#include <libxml/tree.h>
#include <stdlib.h>
#include <string.h>

static xmlNode *add_element(xmlNode *parent, const char *name, const char *text)
{
    return checked(xmlNewTextChild(parent, NULL, BAD_CAST name, BAD_CAST text));
}

PRINTF_LIKE(3) static void set(xmlNode *element, const char *attribute, const char *format, ...)
{
    char *raw;
    va_list arguments;
    va_start(arguments, format);
    char *value = printable(checked(vasprintf(&raw, format, arguments) < 0 ? NULL : raw));
    va_end(arguments);
    checked(xmlSetProp(element, BAD_CAST attribute, BAD_CAST value));
    free(value);
    free(raw);
}

static xmlNode *add_case(xmlNode *suite, const char *name, double seconds)
{
    xmlNode *element = add_element(suite, "testcase", NULL);
    set(element, "classname", "gcstress.hunt");
    set(element, "name", "%s", name);
    set(element, "time", "%.3f", seconds > 0 ? seconds : 0);
    return element;
}

/* Frees the text. */
static void add_problem(xmlNode *test_case, const char *name, enum status status, char *text)
{
    xmlNode *problem = add_element(test_case, name, text);
    set(problem, "type", "status %d", status);
    set(problem, "message", "%.*s", (int)strcspn(text, "\n"), text);
    free(text);
}

static void add_verdict(xmlNode *test_case, const struct verdict *verdict)
{
    char *text = verdict_text(verdict);
    if (verdict->status > STATUS_FOUND) {
        add_problem(test_case, "error", verdict->status, text);
        return;
    }
    add_element(test_case, "system-out", text);
    free(text);
}

char *verdict_junit(const struct verdict *verdict, const char *command, double seconds)
{
    xmlDoc *document = checked(xmlNewDoc(BAD_CAST "1.0"));
    xmlNode *root = checked(xmlNewNode(NULL, BAD_CAST "testsuites")),
            *suite = add_element(root, "testsuite", NULL);
    xmlDocSetRootElement(document, root);

    double rest = seconds;
    for (size_t i = 0; i < verdict->pass_count; i++) {
        add_case(suite, verdict->passes[i].label, verdict->passes[i].seconds);
        rest -= verdict->passes[i].seconds;
    }
    size_t skipped = 0;
    for (const struct set_aside *aside = verdict->set_aside;
         aside < verdict->set_aside + verdict->set_aside_count; aside++)
        if (aside->test != NULL) {
            set(add_element(add_case(suite, aside->test->name, 0), "skipped", NULL), "message",
                "%s", aside_names[aside->why]);
            skipped++;
        }
    for (const struct finding *finding = verdict->findings;
         finding < verdict->findings + verdict->finding_count; finding++) {
        const struct known_test *test = finding->failure.test;
        add_problem(add_case(suite, test != NULL ? test->name : command, 0), "failure",
                    STATUS_FOUND, finding_text(finding));
    }
    if (verdict->status != STATUS_FOUND || verdict->has_tests)
        add_verdict(add_case(suite, command, rest), verdict);

    set(suite, "name", "gcstress hunt");
    set(suite, "tests", "%lu", xmlChildElementCount(suite));
    set(suite, "failures", "%zu", verdict->finding_count);
    set(suite, "errors", "%d", verdict->status > STATUS_FOUND);
    set(suite, "skipped", "%zu", skipped);
    set(suite, "time", "%.3f", seconds);

    xmlChar *bytes = NULL;
    int length;
    xmlDocDumpFormatMemoryEnc(document, &bytes, &length, "UTF-8", 1);
    char *text = copy_of(checked(bytes));
    xmlFree(bytes);
    xmlFreeDoc(document);
    return text;
}
