/* Tells where a dead block was made, freed and touched, and which function kept a pointer to it. */
#include "evidence/verifier.h"

#include "collectors/borrowing.h"
#include "collectors/lua/hooks.h"
#include "evidence/blocks.h"
#include "evidence/guard.h"
#include "platform/pages.h"

static THREAD_LOCAL struct {
    struct state *state; /* that this thread last used */
    bool is_changing;    /* its allocator is freeing or moving a block, which a frame may need */
    struct frame *frame; /* holds the name of the script that `locate` gives */
} thread;

void lua_verifier_enter(struct state *state, bool is_changing)
{
    thread.state = state;
    thread.is_changing = is_changing;
    state->user = &thread;
    guarded_blocks_pass_borrower(NO_TRACE);
}

void lua_verify_pointer(struct state *state, const void *pointer, const char *type)
{
    struct guarded_block block;

    lua_verifier_enter(state, false);
    /* A finalizer fetches its own userdata, and frees what that owns. */
    if (pacer_is_running(&state->pacer))
        borrowing_note(pointer, type);
    else if (guard_find(pointer, &block))
        guarded_blocks_pass_borrower(block.borrower);
}

static void locate(struct place *place)
{
    struct state *state = thread.state;

    if (!state || state->user != &thread || thread.is_changing || !state_is_open(state) ||
        pacer_activity(&state->pacer) != ACTIVITY_PROGRAM)
        return;
    if (!thread.frame && !(thread.frame = pages_carve(sizeof *thread.frame)))
        return;
    state_find_frame(state, thread.frame);

    const char *function = coroutine_extension_function(thread.frame->coroutine);

    *place = frame_place(thread.frame);
    place->call = function ? function + 1 : NULL;
}

/* Only Lua's own objects have a type. */
static void explain(struct fault *fault, const void *address)
{
    if (borrowing_explain(fault, address))
        fault->class = fault->object.type ? FAULT_UNANCHORED_OBJECT : FAULT_FINALIZED_OWNER;
}

void lua_verifier_attach(void)
{
    static const struct verifier verifier = {.locate = locate, .explain = explain};

    verifier_attach(&verifier);
}
