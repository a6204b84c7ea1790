#include "runners/runners.h"

#include "core/test.h"
#include "core/thread.h"
#include "gcstress.h"
#include "journal/variables.h"
#include "journal/writer.h"
#include "platform/lock.h"
#include "platform/process.h"
#include "platform/text.h"

#include <string.h>

enum {
    MESSAGE_SIZE = 2048,
    ADDRESS_DIGITS = 9, /* more than a 32-bit constant has */
    NUMBER_ROOM = 16,   /* for " (N)" behind a name */
};

static const char *root;
static bool leaves_tests_out;

/* How often each name has been given out. */
static struct {
    struct lock lock;
    struct map uses;
} names;

bool runners_wanted(void)
{
    return environment_value(process_environment(), HUNTING_VARIABLE) != NULL;
}

void runners_adopt(const struct module *module)
{
    if (!root) {
        char **environment = process_environment();

        root = environment_value(environment, ROOT_VARIABLE);
        root = root ? root : "";
        leaves_tests_out = environment_value(environment, ONLY_TESTS_VARIABLE) ||
                           environment_value(environment, SKIP_TESTS_VARIABLE);
    }
    node_runners_adopt(module);
    python_runners_adopt(module);
    r_runners_adopt(module);
    ruby_runners_adopt(module);
}

bool runner_sees_program(void)
{
    return !this_thread.uncounted && !this_thread.paused;
}

void runner_add_trait(enum journal_trait trait)
{
    if (!runner_sees_program())
        return;

    int saved = library_enter();
    test_add_trait(trait);
    library_leave(saved);
}

void runner_note_failure(const char *runner)
{
    int saved = library_enter();

    journal_note_naming("the plug-in for ", runner,
                        " does not work with this version, so its tests are hunted as one");
    library_leave(saved);
}

/* The length of the folder at the start of `text`, with its slash, if that is the checkout. */
static size_t root_at(const char *text, size_t length)
{
    size_t size = strlen(root);

    return size > 1 && size < length && text[size] == '/' && memcmp(text, root, size) == 0
               ? size + 1
               : 0;
}

/* The length of the address at the start of `text`. Runtimes print those in lower case. */
static size_t address_at(const char *text, size_t length)
{
    size_t end = strlen("0x");

    if (length < end || memcmp(text, "0x", end) != 0)
        return 0;
    while (end < length && text[end] && strchr("0123456789abcdef", text[end]))
        end++;
    return end - strlen("0x") >= ADDRESS_DIGITS ? end : 0;
}

static void make_name(const char *text, size_t length, char *reply)
{
    struct text name = text_in(reply, RUNNER_REPLY_SIZE - NUMBER_ROOM);

    for (size_t at = 0, skip; at < length; at += skip) {
        if ((skip = root_at(text + at, length - at)))
            continue;
        if ((skip = address_at(text + at, length - at)))
            text_add(&name, "0x...");
        else
            text_add_bytes(&name, (unsigned char)text[at] < ' ' ? " " : text + at, skip = 1);
    }

    uint64_t id = test_id(reply);

    lock_take(&names.lock);
    uintptr_t uses = map_get(&names.uses, id) + 1;
    map_put(&names.uses, id, uses);
    lock_release(&names.lock);
    if (uses > 1) {
        name.capacity = RUNNER_REPLY_SIZE;
        text_add(&name, " (");
        text_add_number(&name, uses);
        text_add(&name, ")");
    }
}

/* A long message keeps both ends, since a comparison shows the wrong value last. */
static NOINLINE void explain(const char *text, size_t length)
{
    static const char gap[] = " ... ";
    char buffer[MESSAGE_SIZE];
    struct text message = TEXT_IN(buffer);
    size_t half = (sizeof buffer - sizeof gap) / 2;

    for (size_t at = 0; at < length; at++) {
        if (at == half && length >= sizeof buffer) {
            text_add(&message, gap);
            at = length - half;
        }
        text_add_bytes(&message, text[at] ? text + at : " ", 1);
    }
    test_explain(buffer);
}

static const char *serve(const char *verb, const char *text, size_t length, char *reply)
{
    if (strcmp(verb, "name") == 0) {
        make_name(text, length, reply);
        return reply;
    }
    if (strcmp(verb, "fail") == 0) {
        explain(text, length);
        test_end(false);
        return NULL;
    }

    struct text name = text_in(reply, RUNNER_REPLY_SIZE);

    text_add_bytes(&name, text, length);
    if (strcmp(verb, "wanted") == 0)
        return test_is_wanted(test_id(reply)) ? reply : NULL;
    if (strcmp(verb, "testing") == 0)
        return test_current_name() ? reply : NULL;
    if (strcmp(verb, "partial") == 0)
        return leaves_tests_out && !test_current_name() ? reply : NULL;
    if (strcmp(verb, "ended") == 0)
        return tests_have_ended_stress() ? reply : NULL;
    if (strcmp(verb, "begin") == 0)
        test_begin(reply);
    else if (strcmp(verb, "switch") == 0)
        test_switch(test_id(reply));
    else if (strcmp(verb, "pass") == 0)
        test_end(true);
    else if (strcmp(verb, "ends") == 0)
        test_add_trait(JOURNAL_ENDS_STRESS);
    else if (strcmp(verb, "broken") == 0)
        runner_note_failure(reply);
    return NULL;
}

const char *runner_request(const char *verb, const char *text, size_t length,
                           char reply[static RUNNER_REPLY_SIZE])
{
    const char *answer = NULL;

    if (strcmp(verb, "pause") == 0) {
        gcstress_pause();
    } else if (strcmp(verb, "resume") == 0) {
        gcstress_resume();
    } else if (strcmp(verb, "counts") == 0) {
        runner_add_trait(JOURNAL_COUNTS_COLLECTIONS);
    } else if (strcmp(verb, "measures") == 0) {
        runner_add_trait(JOURNAL_MEASURES_MEMORY);
    } else {
        int saved = library_enter();

        answer = serve(verb, text, length, reply);
        library_leave(saved);
    }
    return answer;
}
