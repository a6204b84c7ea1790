#include "cli/hunt/diagnose/faults.h"

#include "cli/base/memory.h"
#include "cli/heap/fault.h"
#include "cli/heap/quantities.h"
#include "cli/hunt/diagnose/fields.h"
#include "cli/read/labels.h"
#include "platform/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static const struct class_row {
    uint32_t number;
    const char *name, *title, *suspects, *lost, *summary, *advice;
} rows[] = {
#define FAULT_CLASS(number, constant, ...) {number, __VA_ARGS__},
#include "journal/fault_classes.def"
#undef FAULT_CLASS
};

/* A fault that is being turned into a diagnosis. */
struct reading {
    const struct process *process;
    struct journal_full_fault record;
    const struct class_row *row;
    struct diagnosis *diagnosis;
};

static const struct class_row *row_of(uint32_t number)
{
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        if (rows[i].number == number)
            return &rows[i];
    return NULL;
}

static const char *text_at(const struct process *process, journal_ref ref)
{
    const char *text = process_text(process, ref);

    return text != NULL && text[0] != '\0' ? copy_of(text) : NULL;
}

static void put_with_article(FILE *out, const char *noun)
{
    fprintf(out, "%s %s", strchr("AEIOUaeio", noun[0]) != NULL ? "an" : "a", noun);
}

static void put_object(FILE *out, const struct reading *reading)
{
    const char *type = text_at(reading->process, reading->record.object_type);

    if (type != NULL)
        put_with_article(out, type);
    else if (reading->record.fault.size > 0 || reading->record.flags & JOURNAL_FAULT_OF_HEAP)
        fprintf(out, "a block of " COUNTED("byte"), COUNT(reading->record.fault.size));
    else
        fputs("an object", out);
}

static void put_holder(FILE *out, const struct reading *reading)
{
    struct location variable = location_at(reading->process, reading->record.holder_variable);
    const __typeof__(reading->diagnosis->holder) *holder = &reading->diagnosis->holder;

    if (variable.module != NULL && holder->field != NULL)
        fprintf(out, "the variable `%s`", holder->field);
    else if (variable.module != NULL)
        fprintf(out, "the variable at %s+0x%" PRIx64, path_name(variable.module->path),
                variable.address);
    else
        put_with_article(out, holder->type != NULL ? holder->type : "block of memory");
}

static void put_field(FILE *out, const struct reading *reading)
{
    const __typeof__(reading->diagnosis->holder) *holder = &reading->diagnosis->holder;

    if (holder->field != NULL)
        fprintf(out, "`%s`", holder->field);
    else if (reading->record.holder_variable != 0)
        put_holder(out, reading);
    else if (holder->has_offset)
        fprintf(out, "the word at offset %" PRIu64, holder->offset);
    else
        fputs("one of its fields", out);
}

static void put_member(FILE *out, const struct reading *reading)
{
    const __typeof__(reading->diagnosis->holder) *holder = &reading->diagnosis->holder;

    put_field(out, reading);
    if (holder->field != NULL && holder->has_offset && reading->record.holder_variable == 0)
        fprintf(out, " (%s%soffset %" PRIu64 ")",
                holder->structure != NULL ? holder->structure : "",
                holder->structure != NULL ? ", " : "", holder->offset);
}

static void put_detail(FILE *out, const struct reading *reading)
{
    const char *detail = process_text(reading->process, reading->record.detail);

    fputs(detail != NULL ? detail : "", out);
}

static void put_access(FILE *out, const struct reading *reading)
{
    uint32_t flags = reading->record.flags;

    fputs(flags & JOURNAL_FAULT_WRITE  ? "written to"
          : flags & JOURNAL_FAULT_READ ? "read"
                                       : "used",
          out);
}

static void put_suspect(FILE *out, const struct reading *reading)
{
    const char *function = reading->diagnosis->suspects[0].function;

    fputs(function != NULL ? function : "the function at fault", out);
}

static const struct {
    const char *name;
    void (*put)(FILE *out, const struct reading *reading);
    bool may_be_capitalised; /* it never begins with a name from the program */
} placeholders[] = {
    {"{object}", put_object, true},    {"{holder}", put_holder, true},
    {"{field}", put_field, true},      {"{member}", put_member, true},
    {"{detail}", put_detail, false},   {"{access}", put_access, true},
    {"{suspect}", put_suspect, false},
};

/* Writes the placeholder at the start of `text`, or one character. Returns how much it used up. */
static size_t expand_one(FILE *out, const char *text, bool begins_sentence,
                         const struct reading *reading)
{
    for (size_t i = 0; i < COUNT_OF(placeholders); i++) {
        if (strncmp(text, placeholders[i].name, strlen(placeholders[i].name)) == 0) {
            struct memstream output;

            placeholders[i].put(memstream_open(&output), reading);

            char *words = memstream_close(&output);
            if (begins_sentence && placeholders[i].may_be_capitalised)
                words[0] = (char)toupper((unsigned char)words[0]);
            fputs(words, out);
            free(words);
            return strlen(placeholders[i].name);
        }
    }
    fputc(text[0], out);
    return 1;
}

static char *expand(const char *template, const struct reading *reading)
{
    struct memstream output;

    if (template == NULL)
        return NULL;

    FILE *out = memstream_open(&output);
    for (size_t at = 0; template[at] != '\0';)
        at += expand_one(out, template + at,
                         at == 0 || (at > 1 && strncmp(template + at - 2, ". ", 2) == 0), reading);
    return memstream_close(&output);
}

static const char *crash_summary(const struct journal_full_fault *record)
{
    char *signal = signal_label(record->signal);
    const char *summary = record->address == 0
                              ? formatted("The process died of %s.", signal)
                              : formatted("The process died of %s at address 0x%" PRIx64 ".",
                                          signal, record->address);

    free(signal);
    return summary;
}

static const char *summary_of(const struct reading *reading)
{
    const struct journal_full_fault *record = &reading->record;
    uint32_t class = record->fault.class;

    if (class == FAULT_CRASH)
        return crash_summary(record);

    char *summary = expand(reading->row->summary, reading);
    if (reading->row->suspects[0] == 'b' && reading->diagnosis->holder.type != NULL)
        return formatted("%s %s", summary, expand("{holder} still pointed into it.", reading));
    if (class != FAULT_OVERFLOW && class != FAULT_USE_AFTER_FREE)
        return summary;

    const char *whole =
        record->flags & JOURNAL_FAULT_NOTICED
            ? formatted("%s The damage begins at offset %" PRIu64 ", and was found %s.", summary,
                        record->fault.offset, fault_moment_name(record->fault.moment))
            : formatted("%s The access was at offset %" PRIu64 ".", summary, record->fault.offset);
    free(summary);
    return whole;
}

static void read_holder(const struct reading *reading)
{
    const struct process *process = reading->process;
    const struct journal_full_fault *record = &reading->record;
    __typeof__(reading->diagnosis->holder) *holder = &reading->diagnosis->holder;
    struct location variable = location_at(process, record->holder_variable);
    struct stack made = stack_at(process, record->holder_made);
    struct field field = {.has_types = true};

    holder->type = text_at(process, record->holder_type);
    holder->field = text_at(process, record->field);
    holder->made = backtrace_at(process, record->holder_made);
    holder->has_offset = record->flags & JOURNAL_FAULT_HAS_FIELD;
    holder->offset = record->holder_offset;
    if (variable.module != NULL) {
        holder->type = holder->type != NULL ? holder->type : "static variable";
        field = field_of_variable(variable);
    } else if (holder->has_offset) {
        field = field_of_block(location_at(process, record->holder_code), &made,
                               record->holder_size, record->holder_offset);
    }
    holder->structure = field.structure;
    if (field.name != NULL)
        holder->field = field.name;
    holder->lacks_types = holder->field == NULL && !field.has_types;
}

/* A helper that fetches a pointer and returns it is not the function that keeps it. */
static void pass_over_accessors(struct backtrace *backtrace)
{
    for (size_t i = 0; i < backtrace->depth; i++) {
        const struct code_frame *frame = &backtrace->frames[i];

        if (frame->owner == CODE_OF_EXTENSION && !frame->is_wrapper && !frame->returns_pointer) {
            backtrace->frames += i;
            backtrace->depth -= i;
            return;
        }
    }
}

static void choose_suspects(const struct reading *reading)
{
    struct diagnosis *diagnosis = reading->diagnosis;
    struct backtrace *places = NULL;
    size_t count = 0;

    for (size_t i = 0; i < JOURNAL_SUSPECTS; i++)
        APPEND(places, count, backtrace_at(reading->process, reading->record.suspects[i]));

    const char *letter = reading->row->suspects;
    for (size_t i = 0; *letter == 'b' && i < count; i++)
        pass_over_accessors(&places[i]);
    for (letter += *letter == 'b'; *letter != '\0'; letter++)
        if (*letter != 'u' || !(reading->record.flags & JOURNAL_FAULT_NOTICED))
            APPEND(places, count,
                   *letter == 'm'   ? diagnosis->object.made
                   : *letter == 'c' ? shared_frames(&diagnosis->object.made, &diagnosis->lost)
                   : *letter == 'h' ? diagnosis->holder.made
                   : *letter == 'l' ? diagnosis->lost
                                    : diagnosis->used);
    /* The checked heap notices damage soon, often in the function that did it. */
    if (reading->record.flags & JOURNAL_FAULT_OF_HEAP)
        APPEND(places, count, diagnosis->used);
    add_suspects(diagnosis, places, count);
    free(places);
}

static const char *test_name(const struct process *process, uint64_t id)
{
    const struct journal_test *test;

    for (size_t at = 0; (test = process_next_record(process, &at, JOURNAL_TEST, sizeof *test));)
        if (test->id == id)
            return checked(
                strndup(test->name, test->record.size - offsetof(struct journal_test, name)));
    return NULL;
}

static void fill_in(const struct reading *reading)
{
    const struct process *process = reading->process;
    const struct journal_full_fault *record = &reading->record;
    struct diagnosis *diagnosis = reading->diagnosis;
    const char *type = text_at(process, record->object_type);
    struct fault heap_fault;

    *diagnosis = (struct diagnosis){
        .is_proof = record->fault.class != FAULT_CRASH,
        .class_name = reading->row->name,
        .title = reading->row->title,
        .test_id = record->test,
        .test_name = test_name(process, record->test),
        .signal = record->signal,
        .fault_address = record->address,
        .site = record->fault.site,
        .object = {type == NULL && record->fault.size > 0 ? "block" : type,
                   backtrace_at(process, record->fault.made)},
        .lost = backtrace_of_loss(process, record->fault.lost),
        .used = backtrace_at(process, record->fault.used),
        .is_found_later = record->flags & JOURNAL_FAULT_NOTICED,
        .lost_verb = reading->row->lost,
        .used_verb = record->fault.class == FAULT_CRASH      ? "stack"
                     : record->flags & JOURNAL_FAULT_NOTICED ? "found"
                                                             : "used",
    };
    if (record->flags & JOURNAL_FAULT_OF_HEAP && fault_read(process, &heap_fault))
        diagnosis->heap_fault = fault_json(&heap_fault);

    read_holder(reading);
    choose_suspects(reading);
    diagnosis->summary = summary_of(reading);
    diagnosis->advice = expand(reading->row->advice, reading);
}

const struct diagnosis *next_diagnosis(const struct process *process, size_t *cursor)
{
    struct reading reading = {.process = process};

    while (next_fault_record(process, cursor, &reading.record)) {
        if ((reading.row = row_of(reading.record.fault.class)) != NULL) {
            reading.diagnosis = allocate(1, sizeof *reading.diagnosis);
            fill_in(&reading);
            return reading.diagnosis;
        }
    }
    return NULL;
}

bool has_proof(const struct process *process)
{
    struct journal_full_fault record;

    for (size_t cursor = 0; next_fault_record(process, &cursor, &record);)
        if (fault_class_name(record.fault.class) != NULL)
            return true;
    return false;
}
