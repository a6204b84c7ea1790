#include "cli/heap/stacks.h"

#include "cli/base/json.h"
#include "cli/base/memory.h"
#include "cli/base/quote.h"
#include "cli/launch/preload.h"
#include "cli/read/symbols.h"

#include <stdlib.h>
#include <string.h>

struct location location_at(const struct process *process, journal_location location)
{
    journal_ref module = (journal_ref)(location >> JOURNAL_ADDRESS_BITS) * JOURNAL_ALIGNMENT;

    return (struct location){process_module(process, module),
                             location % (UINT64_C(1) << JOURNAL_ADDRESS_BITS)};
}

struct stack stack_at(const struct process *process, journal_ref ref)
{
    const struct journal_stack *record =
        process_record(process, ref, JOURNAL_STACK, sizeof *record);
    struct stack stack = {0};

    if (record == NULL || record->depth > DEPTH_LIMIT ||
        record->depth > (record->record.size - sizeof *record) / sizeof *record->frames)
        return stack;
    for (; stack.depth < record->depth; stack.depth++)
        stack.frames[stack.depth] = location_at(process, record->frames[stack.depth]);
    return stack;
}

struct journal_stack_context stack_context_at(const struct process *process, journal_ref ref)
{
    const struct journal_stack *record =
        process_record(process, ref, JOURNAL_STACK, sizeof *record);
    struct journal_stack_context context = {0};

    if (record != NULL && record->depth <= DEPTH_LIMIT &&
        sizeof *record + record->depth * sizeof *record->frames + sizeof context <=
            record->record.size)
        memcpy(&context, &record->frames[record->depth], sizeof context);
    return context;
}

/* What follows main is libc's start-up, the same in every stack. */
void stack_print(FILE *out, int indent, const struct stack *stack)
{
    if (stack->depth == 0)
        fprintf(out, "%*s(no stack was kept)\n", indent, "");
    for (const struct location *at = stack->frames; at < stack->frames + stack->depth; at++) {
        for (const struct frame *frame = frame_at(at->module, at->address); frame != NULL;
             frame = frame->caller) {
            char *label = frame_label(frame, at->module, at->address);

            fprintf(out, "%*s%s\n", indent, "", label);
            free(label);
            if (frame->function != NULL && strcmp(frame->function, "main") == 0)
                return;
        }
    }
}

bool is_system_library(const struct journal_module *module)
{
    static const char *const libraries[] = {"libc.so",       "ld-linux",    "libstdc++.so",
                                            "libc++",        "libgcc_s.so", "libm.so",
                                            "linux-vdso.so", LIBRARY_NAME};

    for (size_t i = 0; i < COUNT_OF(libraries); i++)
        if (starts_with(path_name(module->path), libraries[i]))
            return true;
    return false;
}

/* The templates of the C++ library are compiled into the program, but are not its own code. */
static bool is_standard_template(struct location at)
{
    const struct frame *frame = frame_at(at.module, at.address);

    while (frame->caller != NULL)
        frame = frame->caller;
    return frame->file != NULL && strstr(frame->file, "/include/c++/") != NULL;
}

char *stack_label(const struct stack *stack)
{
    for (const struct location *at = stack->frames; at < stack->frames + stack->depth; at++)
        if (at->module != NULL && !is_system_library(at->module) && !is_standard_template(*at))
            return native_label(at->module, at->address);
    return stack->depth == 0 ? copy_of("?")
                             : native_label(stack->frames[0].module, stack->frames[0].address);
}

json_t *stack_json(const struct stack *stack)
{
    json_t *array = checked(json_array());

    for (const struct location *at = stack->frames; at < stack->frames + stack->depth; at++)
        for (const struct frame *frame = frame_at(at->module, at->address); frame != NULL;
             frame = frame->caller)
            json_array_append_new(
                array,
                json_pack("{s:o, s:o, s:o, s:o, s:o}", "function", json_text(frame->function),
                          "file", json_text(frame->file), "line",
                          frame->file != NULL ? json_integer(frame->line) : json_null(), "module",
                          json_text(at->module != NULL ? at->module->path : NULL), "address",
                          at->module != NULL ? json_count(at->address) : json_null()));
    return array;
}
