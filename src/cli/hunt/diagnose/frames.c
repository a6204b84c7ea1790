#include "cli/hunt/diagnose/frames.h"

#include "cli/base/memory.h"
#include "cli/heap/stacks.h"
#include "cli/read/symbols.h"

#include <string.h>

static bool has_extensions(const struct process *process)
{
    for (size_t i = 0; i < process->module_count; i++)
        if (process->modules[i]->flags & JOURNAL_MODULE_EXTENSION)
            return true;
    return false;
}

static bool is_installed(const char *path)
{
    return strncmp(path, "/usr/", strlen("/usr/")) == 0 ||
           strncmp(path, "/lib", strlen("/lib")) == 0;
}

static enum code_owner owner_of(const struct process *process, const struct journal_module *module)
{
    if (module == NULL || is_system_library(module))
        return CODE_OF_SYSTEM;
    if (module->flags & JOURNAL_MODULE_EXTENSION)
        return CODE_OF_EXTENSION;
    if (module->flags & JOURNAL_MODULE_RUNTIME)
        return CODE_OF_RUNTIME;
    /* Where there are extensions, the executable does no more than start the runtime. */
    if (has_extensions(process))
        return module->flags & JOURNAL_MODULE_EXECUTABLE ? CODE_OF_RUNTIME : CODE_OF_LIBRARY;
    return is_installed(module->path) ? CODE_OF_LIBRARY : CODE_OF_EXTENSION;
}

/* Rust's standard library is linked into each program, often without its lines. A name in the
 * newer mangling spells its crate with the length first. */
static bool is_rust_library(const struct frame *frame)
{
    static const char *const starts[] = {"std::", "core::", "alloc::", "__rust", "__rdl_"};
    static const char *const crates[] = {"_3std", "_4core", "_5alloc", "7___rustc"};
    const char *name = frame->file == NULL && frame->function != NULL ? frame->function : "";

    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (strncmp(name, starts[i], strlen(starts[i])) == 0)
            return true;
    for (size_t i = 0; i < COUNT_OF(crates) && strncmp(name, "_R", 2) == 0; i++)
        if (strstr(name, crates[i]) != NULL)
            return true;
    return false;
}

static struct code_frame frame_of(const struct frame *frame, struct location at,
                                  enum code_owner owner)
{
    return (struct code_frame){.function = frame->function,
                               .file = frame->file,
                               .line = frame->line,
                               .module = at.module != NULL ? copy_of(at.module->path) : NULL,
                               .address = at.module != NULL ? at.address : 0,
                               .owner = owner,
                               .is_wrapper =
                                   is_foreign_source(frame->file) || is_rust_library(frame),
                               .returns_pointer = frame->returns_pointer};
}

struct frame_list {
    struct code_frame *items;
    size_t count;
};

static void add_frames(struct frame_list *list, struct location at, enum code_owner owner)
{
    for (const struct frame *frame = frame_at(at.module, at.address); frame != NULL;
         frame = frame->caller)
        APPEND(list->items, list->count, frame_of(frame, at, owner));
}

struct backtrace backtrace_of_site(const struct journal_module *module, uint64_t return_address,
                                   enum code_owner owner)
{
    struct frame_list list = {0};

    add_frames(&list, (struct location){module, return_address}, owner);
    return (struct backtrace){.frames = list.items, .depth = list.count};
}

static bool is_extension(const struct process *process, struct location at)
{
    return owner_of(process, at.module) == CODE_OF_EXTENSION;
}

static bool passes_through_extension(const struct process *process, const struct stack *stack)
{
    for (size_t i = 0; i < stack->depth; i++)
        if (is_extension(process, stack->frames[i]))
            return true;
    return false;
}

/* The call into an extension that a site lies in, which is not one that has returned. */
static struct location call_of_site(const struct process *process, journal_ref ref)
{
    const struct journal_full_site *full = process_record(process, ref, JOURNAL_SITE, sizeof *full);
    const struct journal_site *site = process_record(process, ref, JOURNAL_SITE, sizeof *site);
    struct location native = {process_module(process, site->module), site->address};

    if (is_extension(process, native) || full == NULL || site->flags & JOURNAL_SITE_AFTER_CALL)
        return native;
    return (struct location){process_module(process, full->call_module), full->call_address};
}

static const char *collection_label(const struct process *process, bool was_running)
{
    uint32_t kind = process->header.kind;

    if (kind == KIND_EMERGENCY)
        return was_running ? "by an emergency collection" : "after an emergency collection";
    return formatted("%s a %s collection", was_running ? "by" : "after",
                     kind == KIND_COMPACT                         ? "compacting"
                     : kind == KIND_MINOR || kind == KIND_PROMOTE ? "minor"
                     : kind == KIND_STEP                          ? "step of a"
                                                                  : "major");
}

/* Beyond this frame lies only the executable's entry point. */
static bool is_start_up(struct location at)
{
    const char *function = frame_at(at.module, at.address)->function;

    return function != NULL && strncmp(function, "__libc_start_", strlen("__libc_start_")) == 0;
}

static struct backtrace read_backtrace(const struct process *process, journal_ref ref, bool is_loss)
{
    struct stack stack = stack_at(process, ref);
    struct journal_stack_context context = stack_context_at(process, ref);
    struct location call = location_at(process, context.call);
    bool has_extension = passes_through_extension(process, &stack);
    bool was_collecting = context.flags & JOURNAL_IN_COLLECTION;
    const struct journal_site *site =
        process_record(process, context.site, JOURNAL_SITE, sizeof *site);
    struct backtrace backtrace = {0};

    if (site != NULL && (was_collecting || (is_loss && !has_extension && call.module == NULL))) {
        backtrace.how = is_loss ? collection_label(process, was_collecting) : NULL;
        if (was_collecting && call.module == NULL)
            call = call_of_site(process, context.site);
        if (context.script == 0) {
            context.script = site->script;
            context.line = site->line;
        }
    }

    struct frame_list list = {0};
    if (!has_extension && is_extension(process, call))
        add_frames(&list, call, CODE_OF_EXTENSION);
    for (size_t i = 0; i < stack.depth && !is_start_up(stack.frames[i]); i++)
        add_frames(&list, stack.frames[i], owner_of(process, stack.frames[i].module));

    const char *script = process_text(process, context.script);
    backtrace.frames = list.items;
    backtrace.depth = list.count;
    backtrace.script = script != NULL ? copy_of(script) : NULL;
    backtrace.line = context.line;
    return backtrace;
}

struct backtrace backtrace_at(const struct process *process, journal_ref stack)
{
    return read_backtrace(process, stack, false);
}

struct backtrace backtrace_of_loss(const struct process *process, journal_ref stack)
{
    return read_backtrace(process, stack, true);
}

void read_collection_stack(const struct process *process, struct backtrace *backtrace)
{
    for (size_t i = process->record_count; i-- > 0;) {
        const struct record_entry *placed = &process->records[i];

        if (placed->record->type == JOURNAL_STACK &&
            stack_context_at(process, placed->ref).flags & JOURNAL_BEGINS_COLLECTION) {
            *backtrace = backtrace_at(process, placed->ref);
            return;
        }
    }
}

static bool is_same_function(const struct code_frame *one, const struct code_frame *other)
{
    if (strcmp(one->module, other->module) != 0)
        return false;
    if (one->function != NULL && other->function != NULL)
        return strcmp(one->function, other->function) == 0;
    return one->address == other->address;
}

/* One past the outermost frame of the innermost call into an extension. */
static size_t end_of_call(const struct backtrace *backtrace)
{
    size_t i = 0;

    while (i < backtrace->depth && backtrace->frames[i].owner != CODE_OF_EXTENSION)
        i++;
    while (i < backtrace->depth && backtrace->frames[i].owner == CODE_OF_EXTENSION)
        i++;
    return i;
}

struct backtrace shared_frames(const struct backtrace *first, const struct backtrace *second)
{
    for (size_t i = end_of_call(first), j = end_of_call(second); i-- > 0 && j-- > 0;) {
        const struct code_frame *one = &first->frames[i], *other = &second->frames[j];

        if (one->owner != CODE_OF_EXTENSION || other->owner != CODE_OF_EXTENSION ||
            !is_same_function(one, other))
            break;
        /* The frames of functions that are inlined in one another have one address. */
        if (one->file != NULL ? one->line != other->line : one->address != other->address)
            return (struct backtrace){.frames = one, .depth = first->depth - i};
    }
    return (struct backtrace){0};
}

/* Unless there are enough, or its function is already among them. */
static void add_suspect(struct diagnosis *diagnosis, const struct code_frame *frame)
{
    if (frame->module == NULL || diagnosis->suspect_count == SUSPECT_LIMIT)
        return;
    for (size_t i = 0; i < diagnosis->suspect_count; i++)
        if (is_same_function(&diagnosis->suspects[i], frame))
            return;
    diagnosis->suspects[diagnosis->suspect_count++] = *frame;
}

/* The owner's frame that has `inner` others of the same owner inside it, or NULL. */
static const struct code_frame *frame_of_owner(const struct backtrace *backtrace,
                                               enum code_owner owner, size_t inner)
{
    for (size_t i = 0; i < backtrace->depth; i++)
        if (backtrace->frames[i].owner == owner && !backtrace->frames[i].is_wrapper && inner-- == 0)
            return &backtrace->frames[i];
    return NULL;
}

void add_suspects(struct diagnosis *diagnosis, const struct backtrace *backtraces, size_t count)
{
    for (enum code_owner owner = CODE_OF_EXTENSION; owner < CODE_OF_SYSTEM; owner++) {
        if (owner == CODE_OF_RUNTIME && diagnosis->suspect_count > 0)
            return;
        for (size_t inner = 0; inner < SUSPECT_LIMIT; inner++) {
            for (size_t i = 0; i < count; i++) {
                const struct code_frame *frame = frame_of_owner(&backtraces[i], owner, inner);

                if (frame != NULL)
                    add_suspect(diagnosis, frame);
            }
        }
    }
}
