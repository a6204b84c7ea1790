#include "cli/hunt/diagnose/faults.h"

#include "cli/base/memory.h"
#include "cli/heap/fault.h"
#include "cli/read/symbols.h"

#include <string.h>

static struct code_frame frame_of(const struct frame *frame, const struct journal_module *module,
                                  uint64_t address)
{
    bool is_libc = module == NULL || strstr(module->path, "/libc.so") != NULL;

    return (struct code_frame){.function = frame->function,
                               .file = frame->file,
                               .line = frame->line,
                               .module = module != NULL ? copy_of(module->path) : NULL,
                               .address = module != NULL ? address : 0,
                               .owner = is_libc ? CODE_OF_SYSTEM : CODE_OF_EXTENSION};
}

struct code_frame code_frame_at(const struct process *process, const struct journal_module *module,
                                uint64_t return_address)
{
    (void)process;
    return frame_of(site_frame_at(module, return_address), module, return_address);
}

void add_suspect(struct diagnosis *diagnosis, const struct code_frame *frame)
{
    for (size_t i = 0; i < diagnosis->suspect_count; i++) {
        const struct code_frame *known = &diagnosis->suspects[i];

        if (known->function != NULL && frame->function != NULL
                ? strcmp(known->function, frame->function) == 0
                : known->address == frame->address)
            return;
    }
    if (frame->module != NULL && diagnosis->suspect_count < SUSPECT_LIMIT)
        diagnosis->suspects[diagnosis->suspect_count++] = *frame;
}

static struct backtrace backtrace_of(const struct stack *stack)
{
    struct code_frame *frames = NULL;
    size_t depth = 0;

    for (const struct location *at = stack->frames; at < stack->frames + stack->depth; at++)
        for (const struct frame *frame = frame_at(at->module, at->address); frame != NULL;
             frame = frame->caller)
            APPEND(frames, depth, frame_of(frame, at->module, at->address));
    return (struct backtrace){.frames = frames, .depth = depth};
}

static void suspect_innermost(struct diagnosis *diagnosis, const struct backtrace *backtrace)
{
    for (size_t i = 0; i < backtrace->depth; i++) {
        if (backtrace->frames[i].owner != CODE_OF_SYSTEM) {
            add_suspect(diagnosis, &backtrace->frames[i]);
            return;
        }
    }
}

const struct diagnosis *next_diagnosis(const struct process *process, size_t *cursor)
{
    struct fault fault;

    if ((*cursor)++ > 0 || !fault_read(process, &fault))
        return NULL;

    struct diagnosis *diagnosis = allocate(1, sizeof *diagnosis);
    *diagnosis = (struct diagnosis){.is_proof = true,
                                    .class_name = fault.kind,
                                    .title = fault.kind,
                                    .summary = fault_headline(&fault),
                                    .object = {"block", backtrace_of(&fault.allocated)},
                                    .lost = backtrace_of(&fault.freed),
                                    .used = backtrace_of(&fault.noticed),
                                    .lost_verb = "freed",
                                    .used_verb = "found",
                                    .heap_fault = fault_json(&fault)};
    suspect_innermost(diagnosis, &diagnosis->lost);
    suspect_innermost(diagnosis, &diagnosis->object.made);
    suspect_innermost(diagnosis, &diagnosis->used);
    return diagnosis;
}
