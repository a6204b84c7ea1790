#include "cli/hunt/output/diagnosis.h"

#include "cli/base/json.h"
#include "cli/base/memory.h"
#include "cli/base/quote.h"
#include "platform/text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { FRAMES_SHOWN = 3, CRASH_FRAMES_SHOWN = 12, VERB_COLUMNS = 7, TEXT_COLUMNS = 96 };

static void put_frame(FILE *out, const struct code_frame *frame)
{
    if (frame->function != NULL) {
        put_printable(out, frame->function);
        fputs(" (", out);
    }
    if (frame->file != NULL) {
        put_printable(out, path_name(frame->file));
        fprintf(out, ":%u", frame->line);
    } else if (frame->module != NULL) {
        put_printable(out, path_name(frame->module));
        fprintf(out, "+0x%" PRIx64, frame->address);
    } else {
        fputc('?', out);
    }
    if (frame->function != NULL)
        fputc(')', out);
}

/* An editor opens a file below the working folder by its relative path. Any other path may be one
 * of the machine that built the module, so only its last part is given. */
static const char *path_for_editor(const char *file)
{
    char *folder = realpath(".", NULL), *real = realpath(file, NULL);
    size_t length = folder != NULL ? strlen(folder) : 0;
    const char *path = path_name(file);

    if (length > 0 && real != NULL && strncmp(real, folder, length) == 0 && real[length] == '/')
        path = copy_of(real + length + 1);
    free(folder);
    free(real);
    return path;
}

char *diagnosis_headline(const struct diagnosis *diagnosis)
{
    const struct code_frame *first = diagnosis->suspect_count > 0 ? diagnosis->suspects : NULL;
    struct memstream output;
    FILE *out = memstream_open(&output);

    if (first != NULL && first->file != NULL) {
        put_printable(out, path_for_editor(first->file));
        fprintf(out, ":%u: ", first->line);
    } else if (first != NULL) {
        put_printable(out, path_name(first->module));
        fprintf(out, "+0x%" PRIx64 ": ", first->address);
    }
    fputs(diagnosis->title, out);
    if (first != NULL && first->function != NULL) {
        fputs(" in ", out);
        put_printable(out, first->function);
    }
    return memstream_close(&output);
}

void print_sentences(FILE *out, const char *sentences)
{
    char *text = printable(sentences != NULL ? sentences : "");

    for (const char *line = text; *line != '\0'; line += strspn(line, " ")) {
        size_t length = strcspn(line, " ");

        for (size_t next; line[length] != '\0' &&
                          (next = length + 1 + strcspn(line + length + 1, " ")) <= TEXT_COLUMNS;)
            length = next;
        fprintf(out, "  %.*s\n", (int)length, line);
        line += length;
    }
    free(text);
}

static bool has_frame_to_show(const struct backtrace *backtrace, enum code_owner owner)
{
    for (size_t i = 0; i < backtrace->depth; i++)
        if (backtrace->frames[i].owner <= owner && !backtrace->frames[i].is_wrapper)
            return true;
    return false;
}

/* Shows the frames of `owner` and of those before it. With CODE_OF_SYSTEM that is the whole stack.
 */
static void put_backtrace(FILE *out, const char *verb, const struct backtrace *backtrace,
                          enum code_owner owner)
{
    bool is_whole = owner == CODE_OF_SYSTEM;
    size_t shown = 0, limit = is_whole ? CRASH_FRAMES_SHOWN : FRAMES_SHOWN;

    if (!has_frame_to_show(backtrace, owner) && backtrace->script == NULL && backtrace->how == NULL)
        return;
    fprintf(out, "    %-*s", VERB_COLUMNS, verb);
    if (backtrace->how != NULL)
        put_printable(out, backtrace->how);
    for (size_t i = 0; i < backtrace->depth && shown < limit; i++) {
        const struct code_frame *frame = &backtrace->frames[i];

        if (frame->owner > owner || (frame->is_wrapper && !is_whole))
            continue;
        if (shown++ > 0)
            fprintf(out, "\n    %*sfrom ", VERB_COLUMNS, "");
        else if (backtrace->how != NULL)
            fputs(" in ", out);
        put_frame(out, frame);
    }
    if (backtrace->script != NULL) {
        fputs(shown > 0 ? ", at " : backtrace->how != NULL ? " at " : "at ", out);
        put_printable(out, path_name(backtrace->script));
        if (backtrace->line > 0)
            fprintf(out, ":%u", backtrace->line);
    }
    fputc('\n', out);
}

static void put_way_to_more(FILE *out, const struct diagnosis *diagnosis)
{
    const struct code_frame *first = diagnosis->suspects;

    if (diagnosis->suspect_count > 0 && first->file == NULL && first->owner != CODE_OF_RUNTIME) {
        char *advice = formatted("%s has no debug information. For source lines and the names of "
                                 "fields, build it with -g and do not strip it.",
                                 path_name(first->module));

        print_sentences(out, advice);
        free(advice);
    } else if (diagnosis->holder.lacks_types) {
        print_sentences(out, "For the name of the field, build the code that defines it with -g.");
    }
}

void print_diagnosis(FILE *out, const struct diagnosis *diagnosis, const char *test)
{
    char *headline = diagnosis_headline(diagnosis);

    fputs(headline, out);
    free(headline);
    test = diagnosis->test_name != NULL ? diagnosis->test_name : test;
    if (test != NULL) {
        fputs(" (", out);
        put_printable(out, test);
        fputc(')', out);
    }
    fputc('\n', out);
    print_sentences(out, diagnosis->summary);

    /* The runtime's frames only distract, unless the bug may be the runtime's own. */
    bool has_own = diagnosis->suspect_count > 0 && diagnosis->suspects[0].owner < CODE_OF_RUNTIME;
    enum code_owner owner = has_own ? CODE_OF_LIBRARY : CODE_OF_RUNTIME;
    put_backtrace(out, "made", &diagnosis->object.made, owner);
    put_backtrace(out, "holder", &diagnosis->holder.made, owner);
    put_backtrace(out, diagnosis->lost_verb != NULL ? diagnosis->lost_verb : "freed",
                  &diagnosis->lost, owner);
    put_backtrace(out, diagnosis->used_verb != NULL ? diagnosis->used_verb : "used",
                  &diagnosis->used, diagnosis->is_proof ? owner : CODE_OF_SYSTEM);
    for (size_t i = 1; i < diagnosis->suspect_count; i++) {
        fputs(i == 1 ? "  Also suspect: " : " and ", out);
        put_frame(out, &diagnosis->suspects[i]);
    }
    if (diagnosis->suspect_count > 1)
        fputs(".\n", out);
    print_sentences(out, diagnosis->why_less);
    put_way_to_more(out, diagnosis);
}

static json_t *frames_json(const struct code_frame *frames, size_t count)
{
    json_t *array = checked(json_array());

    for (const struct code_frame *frame = frames; count > 0; frame++, count--)
        json_array_append_new(
            array, json_pack("{s:o, s:o, s:o, s:o, s:o}", "function", json_text(frame->function),
                             "file", json_text(frame->file), "line",
                             frame->file != NULL ? json_integer(frame->line) : json_null(),
                             "module", json_text(frame->module), "address",
                             frame->module != NULL ? json_count(frame->address) : json_null()));
    return array;
}

/* The script's line is the last frame, with no function and no module. */
static json_t *backtrace_json(const struct backtrace *backtrace)
{
    if (backtrace->depth == 0 && backtrace->script == NULL)
        return json_null();

    json_t *array = frames_json(backtrace->frames, backtrace->depth);
    if (backtrace->script != NULL) {
        struct code_frame script = {.file = backtrace->script, .line = backtrace->line};
        json_t *last = frames_json(&script, 1);

        json_array_extend(array, last);
        json_decref(last);
    }
    return array;
}

static json_t *object_json(const struct diagnosis *diagnosis)
{
    if (diagnosis->object.type == NULL && !backtrace_is_known(&diagnosis->object.made))
        return json_null();
    return json_pack("{s:o, s:o}", "type", json_text(diagnosis->object.type), "made",
                     backtrace_json(&diagnosis->object.made));
}

static json_t *holder_json(const struct diagnosis *diagnosis)
{
    const __typeof__(diagnosis->holder) *holder = &diagnosis->holder;

    if (holder->type == NULL && holder->field == NULL && !backtrace_is_known(&holder->made))
        return json_null();
    return json_pack("{s:o, s:o, s:o, s:o, s:o}", "type", json_text(holder->type), "structure",
                     json_text(holder->structure), "field", json_text(holder->field), "offset",
                     holder->has_offset ? json_count(holder->offset) : json_null(), "made",
                     backtrace_json(&holder->made));
}

void add_diagnosis_json(json_t *finding, const struct diagnosis *diagnosis)
{
    static const struct diagnosis unknown;

    if (diagnosis == NULL)
        diagnosis = &unknown;
    if (diagnosis->test_name != NULL)
        json_object_set_new(finding, "test", json_text(diagnosis->test_name));
    json_object_set_new(finding, "class", json_text(diagnosis->class_name));
    json_object_set_new(finding, "suspects",
                        frames_json(diagnosis->suspects, diagnosis->suspect_count));
    json_object_set_new(finding, "object", object_json(diagnosis));
    json_object_set_new(finding, "holder", holder_json(diagnosis));
    json_object_set_new(finding, "lost", backtrace_json(&diagnosis->lost));
    json_object_set_new(finding, "used", backtrace_json(&diagnosis->used));
}
