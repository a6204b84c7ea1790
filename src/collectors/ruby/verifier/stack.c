/* Ruby keeps an object alive and in place while its address is on the native stack, but it does not
 * see a pointer to the object's contents. This finds such pointers, and the frames that have them.
 */
#include "collectors/ruby/verifier/internal.h"
#include "evidence/guard.h"
#include "platform/arch/frame.h"

#include <unwind.h>

/* Enough to pass Ruby's allocator, a library and the extension that called it. */
enum { FRAME_LIMIT = 32 };

/* A frame that seems larger lies on another stack, such as a signal handler's. */
enum { FRAME_BYTES_LIMIT = 1 << 20 };

/* These are not on the stack, where the collector would find the registers' old values. */
static struct frame {
    const void *address;
    const uintptr_t *words; /* up to those of the next frame */
    uintptr_t registers[CALLEE_SAVED_COUNT];
} frames[FRAME_LIMIT];
static size_t depth;

static _Unwind_Reason_Code add_frame(struct _Unwind_Context *context, void *unused)
{
    (void)unused;
    static const int kept[] = {CALLEE_SAVED_REGISTERS};
    struct frame *frame = &frames[depth];

    /* libgcc gives the frame address of the callee, which is this frame's stack pointer. */
    frame->words = (const uintptr_t *)_Unwind_GetCFA(context);
    frame->address = (const void *)_Unwind_GetIP(context);
    if (depth > 0 && (uintptr_t)frame->words - (uintptr_t)frame[-1].words > FRAME_BYTES_LIMIT)
        return _URC_END_OF_STACK;
    for (size_t i = 0; i < CALLEE_SAVED_COUNT && extension_holds(frame->address); i++)
        frame->registers[i] = _Unwind_GetGR(context, kept[i]);
    return ++depth < FRAME_LIMIT ? _URC_NO_REASON : _URC_END_OF_STACK;
}

static trace_id trace_from(const struct frame *frame)
{
    const void *addresses[] = {frame[0].address, frame[1].address};

    return trace_of_frames(addresses, COUNT_OF(addresses), &(struct place){0});
}

static void note_borrower(const struct frame *frame, const uintptr_t *words, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        VALUE object = object_at(words[i]);

        if (object && object != words[i])
            stale_set_borrower(object, trace_from(frame));
        else if (guard_holds((const void *)words[i]))
            guard_set_borrower((const void *)words[i], trace_from(frame));
    }
}

NOINLINE void stack_watch(void)
{
    depth = 0;
    _Unwind_Backtrace(add_frame, NULL);
    if (depth < 2)
        return;

    /* The first frame is this function's own. */
    const struct frame *first = &frames[1], *last = &frames[depth - 1];

    stale_watch(&(struct region){.kind = STACK,
                                 .words = (uintptr_t *)first->words,
                                 .size = (uintptr_t)last->words - (uintptr_t)first->words});
    /* The outermost frame that has a pointer comes last, and is the nearest to where it was taken.
     */
    for (const struct frame *frame = first; frame < last; frame++) {
        if (extension_holds(frame->address)) {
            note_borrower(frame, frame->registers, CALLEE_SAVED_COUNT);
            note_borrower(frame, frame->words, (size_t)(frame[1].words - frame->words));
        }
    }
}

struct frame_search {
    uintptr_t sought, start, end;
};

static _Unwind_Reason_Code pass_frame(struct _Unwind_Context *context, void *data)
{
    struct frame_search *search = data;

    search->start = search->end;
    search->end = _Unwind_GetCFA(context);
    return search->end > search->sought ? _URC_END_OF_STACK : _URC_NO_REASON;
}

size_t stack_bytes_from(const void *address)
{
    struct frame_search search = {(uintptr_t)address, .end = (uintptr_t)&search};

    if (search.sought - search.end > FRAME_BYTES_LIMIT)
        return 0;
    _Unwind_Backtrace(pass_frame, &search);
    return search.end > search.sought && search.end - search.start <= FRAME_BYTES_LIMIT
               ? search.end - search.sought
               : 0;
}

const void *function_around(const void *address)
{
    return address ? _Unwind_FindEnclosingFunction((void *)address) : NULL;
}

bool is_same_function(const void *a, const void *b)
{
    return function_around(a) && function_around(a) == function_around(b);
}

trace_id common_function(trace_id earlier, trace_id later)
{
    const struct trace *a = earlier != NO_TRACE ? trace_of(earlier) : NULL;
    const struct trace *b = later != NO_TRACE ? trace_of(later) : NULL;

    for (size_t i = 0; a && b && i + 1 < a->depth; i++) {
        for (size_t j = 0; j + 1 < b->depth && extension_holds(a->frames[i]); j++)
            if (a->frames[i + 1] == b->frames[j + 1] &&
                is_same_function(a->frames[i], b->frames[j]))
                return trace_of_place(&(struct place){.native = a->frames[i]});
    }
    return NO_TRACE;
}
