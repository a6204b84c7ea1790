#include "evidence/fault.h"

#include "core/debugger.h"
#include "core/test.h"
#include "core/thread.h"
#include "core/visit.h"
#include "evidence/verifier.h"
#include "journal/variables.h"
#include "platform/elf/module.h"
#include "platform/message.h"
#include "platform/process.h"
#include "platform/text.h"

#include <errno.h>

enum { FAULT_LIMIT = 256, TEXT_LIMIT = 512, NAME_LIMIT = 64 };

/* A hash of each fault so far. No other data hangs on them. */
static _Atomic uint64_t reported[FAULT_LIMIT];

void faults_forked(void)
{
    for (size_t i = 0; i < FAULT_LIMIT && reported[i] != 0; i++)
        reported[i] = 0;
}

static uint64_t hash_code(uint64_t hash, trace_id id)
{
    const struct trace *trace = id != NO_TRACE ? trace_of(id) : NULL;

    for (size_t i = 0; trace && i < trace->depth; i++)
        hash = hash_number(hash, (uintptr_t)trace->frames[i]);
    return hash_number(hash, trace ? (uintptr_t)trace->context.call : 0);
}

static bool is_new(const struct fault *fault)
{
    uint64_t hash = hash_string(fault->class, fault->holder.type ? fault->holder.type : "");

    hash = hash_number(hash_number(hash, fault->holder.offset), (uintptr_t)fault->holder.variable);
    hash = hash_code(hash_code(hash, fault->object.made), fault->holder.made);
    hash = hash_code(hash_code(hash, fault->used), fault->suspects[0]) | 1;
    for (size_t i = 0; i < FAULT_LIMIT; i++) {
        uint64_t found = 0;

        if (atomic_compare_exchange_strong(&reported[i], &found, hash))
            return true;
        if (found == hash)
            return false;
    }
    /* The fault that ends the process is recorded whatever came before it. */
    return fault->signal != 0 || fault->flags & JOURNAL_FAULT_OF_HEAP;
}

static journal_ref text_ref(const char *text)
{
    return text ? journal_text(text, strnlen(text, TEXT_LIMIT)) : 0;
}

static journal_ref stack_ref(trace_id id)
{
    return id != NO_TRACE ? trace_ref(id) : 0;
}

/* The site of the collection in or after which the object was lost, or else of the latest. */
static journal_ref likely_site(const struct fault *fault)
{
    const struct trace *lost =
        fault->lost != NO_TRACE && !trace_is_inherited(fault->lost) ? trace_of(fault->lost) : NULL;

    return lost && lost->context.site != 0
               ? lost->context.site
               : atomic_load_explicit(&latest_collection_site, memory_order_relaxed);
}

static void write_record(const struct fault *fault)
{
    struct journal_full_fault *record = journal_add(sizeof *record);

    if (!record)
        return;
    *record = (struct journal_full_fault){
        .fault = {.record = record->fault.record,
                  .class = fault->class,
                  .moment = fault->moment,
                  .size = fault->size,
                  .offset = fault->offset,
                  .window = fault->window,
                  .made = stack_ref(fault->object.made),
                  .lost = stack_ref(fault->lost),
                  .used = stack_ref(fault->used),
                  .site = likely_site(fault)},
        .flags = fault->flags | (fault->holder.has_offset ? JOURNAL_FAULT_HAS_FIELD : 0),
        .signal = fault->signal,
        .address = (uintptr_t)fault->address,
        .test = test_current().id,
        .holder_size = fault->holder.size,
        .holder_offset = fault->holder.offset,
        .holder_variable = location_of(fault->holder.variable),
        .holder_code = location_of(fault->holder.code),
        .object_type = text_ref(fault->object.type),
        .holder_type = text_ref(fault->holder.type),
        .field = text_ref(fault->holder.field),
        .detail = text_ref(fault->detail),
        .holder_made = stack_ref(fault->holder.made),
    };
    for (size_t i = 0; i < JOURNAL_SUSPECTS; i++)
        record->suspects[i] = stack_ref(fault->suspects[i]);
    journal_commit(&record->fault.record, JOURNAL_FAULT);
}

static void add_name(struct text *line, const char *before, const char *name)
{
    if (name) {
        text_add(line, before);
        text_add_escaped(line, name, NAME_LIMIT);
    }
}

static const void *most_useful_frame(const struct trace *trace)
{
    const void *in_extension = extension_frame_of(trace->id);

    if (in_extension)
        return in_extension;
    return trace->context.call || trace->depth == 0 ? trace->context.call : trace->frames[0];
}

static void add_place(struct text *line, const char *before, trace_id id)
{
    const struct trace *trace = id != NO_TRACE ? trace_of(id) : NULL;
    const void *frame = trace ? most_useful_frame(trace) : NULL;
    struct module module;

    if (frame && module_at(frame, &module)) {
        add_name(line, before, module.name);
        text_add(line, "+0x");
        text_add_hex(line, (uintptr_t)frame - module.bias);
        before = " under ";
    }
    if (trace && trace->context.script) {
        add_name(line, before, path_name(trace->context.script));
        text_add(line, ":");
        text_add_number(line, trace->context.line);
    }
}

static void describe_heap_fault(struct text *line, const struct fault *fault)
{
    text_add(line, ": ");
    text_add(line, heap_fault_access(fault->class, fault->flags));
    text_add(line, " at offset ");
    text_add_number(line, fault->offset);
    text_add(line, " of a block of ");
    text_add_number(line, fault->size);
    text_add(line, fault->size == 1 ? " byte, between clock " : " bytes, between clock ");
    text_add_number(line, fault->window.from);
    text_add(line, " and ");
    text_add_number(line, fault->window.until);
    text_add(line, ", found ");
    text_add(line, fault_moment_name(fault->moment));
    add_place(line, "; allocated at ", fault->object.made);
    add_place(line, ", freed at ", fault->lost);
    if (!journal_on_disk)
        text_add(line, "; for source lines, use gcstress run --collector heap");
}

static void describe_verifier_fault(struct text *line, const struct fault *fault)
{
    add_name(line, "; the object: ", fault->object.type);
    add_name(line, "; the holder: ", fault->holder.type);
    add_place(line, "; suspect ", fault->suspects[0]);
    add_place(line, "; made at ", fault->object.made);
    add_place(line, "; lost at ", fault->lost);
    add_place(line, "; used at ", fault->used);
    text_add(line, "; for source lines and advice, use gcstress run --verify full");
}

static void print_fault(const struct fault *fault)
{
    static char buffer[MESSAGE_LIMIT]; /* the stack may be small */
    static atomic_flag is_in_use = ATOMIC_FLAG_INIT;

    /* Pairs with the clearing below. */
    if (atomic_flag_test_and_set_explicit(&is_in_use, memory_order_acquire))
        return;

    struct text line = TEXT_IN(buffer);
    text_add(&line, fault_class_name(fault->class));
    if (fault->flags & JOURNAL_FAULT_OF_HEAP)
        describe_heap_fault(&line, fault);
    else
        describe_verifier_fault(&line, fault);
    message_write(buffer);
    atomic_flag_clear_explicit(&is_in_use, memory_order_release);
}

static bool command_reads_journal(void)
{
    return journal_on_disk &&
           (journal->run != 0 || environment_value(process_environment(), HUNTING_VARIABLE));
}

EXPORT NOINLINE void gcstress_fault_breakpoint(void)
{
    __asm__ volatile("");
}

void fault_report(const struct fault *fault)
{
    int saved = errno;

    uncounted_begin();
    process_prepare();
    if (is_new(fault)) {
        if (journal_on_disk)
            write_record(fault);
        if (fault->flags & JOURNAL_FAULT_OF_HEAP ||
            (fault->class != FAULT_CRASH && !command_reads_journal()))
            print_fault(fault);
        debugger_await();
        /* A debugger stops at a signal by itself. */
        if (fault->signal == 0)
            gcstress_fault_breakpoint();
    }
    uncounted_end();
    errno = saved;
}
