#include "platform/stack/stack.h"

#include "platform/compiler.h"
#include "platform/stack/unwind_rule.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <unwind.h>

enum {
    CACHE_BITS = 14,
    KIND_BITS = 2,
    RULE_BITS = KIND_BITS + UNWIND_FRAME_BITS + UNWIND_RETURN_BITS + UNWIND_FP_BITS,
    FRAME_LIMIT = 64 << 20, /* a longer step has left the stack */
    CALLER_DEPTH = 8,
};

/* GNU ld, gold and lld all define these around the code of the module that they link. */
extern HIDDEN const char __ehdr_start[], _etext[];

/* Unwind rules by a hash of their instruction. One word holds both the rule and its tag, so relaxed
 * accesses do. */
static _Atomic uint64_t cache[1 << CACHE_BITS];

/* The module whose frames are being walked. */
struct code {
    uintptr_t start, size;
    uint64_t identity; /* differs when another module takes an unloaded one's addresses */
};

struct walk {
    bool (*wanted)(const void *address, void *data); /* for stack_find */
    void *data;
    const void **frames, *found;
    size_t count, depth;
    size_t to_skip; /* frames already visited, which libgcc will give again */
};

static struct code own_code(void)
{
    uintptr_t start = (uintptr_t)__ehdr_start;

    return (struct code){start, (uintptr_t)_etext - start, 0};
}

static bool is_own(uintptr_t address)
{
    return address - own_code().start < own_code().size;
}

static bool find_code(uintptr_t instruction, struct code *code)
{
    struct dl_find_object object;

    if (_dl_find_object((void *)instruction, &object) != 0 || object.dlfo_eh_frame == NULL)
        return false;
    code->start = (uintptr_t)object.dlfo_map_start;
    code->size = (uintptr_t)object.dlfo_map_end - code->start;
    code->identity = ((uintptr_t)object.dlfo_eh_frame ^ code->size << 32) * 0xff51afd7ed558ccd;
    return true;
}

static uint32_t pack(struct unwind_rule rule)
{
    uint32_t sizes = rule.frame_words << UNWIND_RETURN_BITS | rule.return_gap;

    return (sizes << UNWIND_FP_BITS | rule.fp_slot) << KIND_BITS | rule.kind;
}

static ALWAYS_INLINE struct unwind_rule unpack(uint32_t packed)
{
    uint32_t sizes = packed >> (KIND_BITS + UNWIND_FP_BITS);

    return (struct unwind_rule){.kind = packed % (1U << KIND_BITS),
                                .frame_words = sizes >> UNWIND_RETURN_BITS,
                                .return_gap = sizes % (1U << UNWIND_RETURN_BITS),
                                .fp_slot = (packed >> KIND_BITS) % (1U << UNWIND_FP_BITS)};
}

static ALWAYS_INLINE struct unwind_rule cached_rule(const struct code *code, uintptr_t instruction)
{
    /* The tag includes the call's own bytes, to tell a module from a rebuilt one of the same
     * size. */
    uint32_t call;
    __builtin_memcpy(&call, (const char *)instruction - 3, sizeof call);

    uint64_t hash = (instruction ^ code->identity) * 0x9e3779b97f4a7c15;
    _Atomic uint64_t *slot = &cache[hash >> (64 - CACHE_BITS)];
    uint64_t tag = (hash ^ call) << RULE_BITS;
    uint64_t entry = atomic_load_explicit(slot, memory_order_relaxed) ^ tag;

    if (UNLIKELY(entry >> RULE_BITS != 0)) {
        entry = pack(unwind_rule_at(instruction));
        atomic_store_explicit(slot, tag | entry, memory_order_relaxed);
    }
    return unpack((uint32_t)entry);
}

/* Handles one return address outside the library. False when the walk is over. */
static ALWAYS_INLINE bool visit_frame(struct walk *walk, uintptr_t address)
{
    if (walk->frames != NULL)
        walk->frames[walk->count] = (const void *)address;
    if (walk->wanted != NULL && walk->wanted((const void *)address, walk->data)) {
        walk->found = (const void *)address;
        return false;
    }
    return ++walk->count < walk->depth;
}

static _Unwind_Reason_Code visit_unwound_frame(struct _Unwind_Context *context, void *data)
{
    struct walk *walk = data;
    uintptr_t address = _Unwind_GetIP(context);

    if (address == 0 || is_own(address))
        return _URC_NO_REASON;
    if (walk->to_skip > 0) {
        walk->to_skip--;
        return _URC_NO_REASON;
    }
    return visit_frame(walk, address) ? _URC_NO_REASON : _URC_END_OF_STACK;
}

/* Finishes a walk. libgcc starts again from the innermost frame. */
static ALWAYS_INLINE void walk_with_libgcc(struct walk *walk)
{
    walk->to_skip = walk->count;
    _Unwind_Backtrace(visit_unwound_frame, walk);
}

/* A frame with no rule is the last, unless it is a signal's, which libgcc can step over. */
static ALWAYS_INLINE void end_walk(struct walk *walk, struct stack_start at)
{
    if (is_signal_frame(at))
        walk_with_libgcc(walk);
}

/* Unwinds by cached rules, which is much faster than libgcc. A frame that needs more than such a
 * rule hands the rest of the walk to libgcc. */
static ALWAYS_INLINE void walk_stack(struct walk *walk, struct stack_start at)
{
    struct code code = own_code();

    while (walk->depth > 0 && at.address != 0 &&
           (is_own(at.address) || visit_frame(walk, at.address))) {
        uintptr_t instruction = at.address - 1;
        if (instruction - code.start >= code.size && !find_code(instruction, &code)) {
            end_walk(walk, at);
            return;
        }

        struct unwind_rule rule = cached_rule(&code, instruction);
        if (UNLIKELY(rule.kind == UNWIND_COMPLEX)) {
            walk_with_libgcc(walk);
            return;
        }
        const uintptr_t *caller = (const uintptr_t *)(rule.kind == UNWIND_FROM_SP ? at.sp : at.fp);
        caller += rule.frame_words;
        if (rule.kind == UNWIND_OUTERMOST || (uintptr_t)caller - at.sp - 1 >= FRAME_LIMIT) {
            end_walk(walk, at);
            return;
        }

        const uintptr_t *saved = caller - rule.return_gap;
        if (rule.fp_slot != 0)
            at.fp = *(saved - rule.fp_slot);
        at.sp = (uintptr_t)caller;
        at.address = strip_pointer_signature(saved[-1]);
    }
}

const void *stack_find(bool (*wanted)(const void *address, void *data), void *data, size_t depth)
{
    struct walk walk = {.wanted = wanted, .data = data, .depth = depth};

    walk_stack(&walk, STACK_START());
    return walk.found;
}

static NOINLINE size_t capture(const struct stack_start *start, const void **frames, size_t depth)
{
    struct walk walk = {.frames = frames, .depth = depth};

    walk_stack(&walk, *start);
    return walk.count;
}

size_t stack_capture(const struct stack_start *start, const void **frames, size_t depth)
{
    if (depth != 1 || is_own(start->address))
        return capture(start, frames, depth);
    frames[0] = (const void *)start->address;
    return 1;
}

struct context_search {
    const void *function;
    struct caller_context *program;
    size_t count; /* of frames outside the library */
    bool in_function;
};

/* Saves the first frame outside the library, and then the caller of `function` if that is found. */
static _Unwind_Reason_Code note_context(struct _Unwind_Context *context, void *data)
{
    static const int saved_registers[] = {CALLEE_SAVED_REGISTERS};
    struct context_search *search = data;

    if (is_own(_Unwind_GetIP(context)))
        return _URC_NO_REASON;
    if (search->count++ == 0 || search->in_function) {
        /* libgcc gives the frame address of the callee, which is this frame's stack pointer. */
        search->program->sp = _Unwind_GetCFA(context);
        for (size_t i = 0; i < CALLEE_SAVED_COUNT; i++)
            search->program->registers[i] = _Unwind_GetGR(context, saved_registers[i]);
    }
    if (search->function == NULL || search->in_function || search->count == CALLER_DEPTH)
        return _URC_END_OF_STACK;
    search->in_function = _Unwind_GetRegionStart(context) == (uintptr_t)search->function;
    return _URC_NO_REASON;
}

bool caller_context_of(const void *function, struct caller_context *program)
{
    struct context_search search = {.function = function, .program = program};

    _Unwind_Backtrace(note_context, &search);
    return search.count > 0;
}
