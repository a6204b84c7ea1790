#include "collectors/ruby/requests.h"

#include "collectors/ruby/api.h"
#include "collectors/ruby/overflow.h"
#include "collectors/ruby/verifier/verifier.h"
#include "core/charge.h"
#include "evidence/poison.h"
#include "journal/writer.h"
#include "platform/elf/hook.h"

#include <errno.h>
#include <stdlib.h>

/* Written only while Ruby starts, by its one thread. */
static const void *legal_callers[8];
static size_t legal_count;
static void (*at_legal_request)(const void *caller);

static THREAD_LOCAL enum { SERVING, LEARNING, FAILING } mode;
static THREAD_LOCAL uint64_t made;

static bool is_legal(const void *caller)
{
    overflow_early();
    made++;
    for (size_t i = 0; i < legal_count; i++)
        if (legal_callers[i] == caller)
            return at_legal_request != NULL;
    if (UNLIKELY(mode == LEARNING) && legal_count < COUNT_OF(legal_callers))
        legal_callers[legal_count++] = caller;
    return false;
}

/* The caller serves the request, and then ends the uncounted stretch. */
static void begin_request(size_t size, const void *caller)
{
    int saved = errno;

    charge(size, caller);
    at_legal_request(caller);
    errno = saved;
    uncounted_begin();
}

static void *end_request(void *block, size_t size)
{
    if (ruby_verifier_is_on && this_thread.uncounted == 1)
        ruby_verifier_see_block(block, size);
    uncounted_end();
    return block;
}

static void *malloc_for_ruby(size_t size)
{
    if (!is_legal(CALLER()))
        return malloc(size);
    begin_request(size, CALLER());

    void *block = malloc(size);

    /* Marking a field before it is set then fails, whatever the block held before. */
    if (block && poisoning)
        poison_fill(block, POISON_FRESH, size);
    return end_request(block, size);
}

static void *calloc_for_ruby(size_t count, size_t size)
{
    if (UNLIKELY(mode == FAILING)) {
        mode = SERVING;
        return NULL;
    }
    if (!is_legal(CALLER()))
        return calloc(count, size);
    /* Ruby has refused a product that overflows. */
    begin_request(count * size, CALLER());
    return end_request(calloc(count, size), count * size);
}

static void *realloc_for_ruby(void *block, size_t size)
{
    if (!is_legal(CALLER()))
        return realloc(block, size);
    begin_request(size, CALLER());
    return end_request(realloc(block, size), size);
}

bool ruby_requests_attach(const struct module *home)
{
    static struct hook hooks[] = {
        {.name = "malloc", .replacement = (any_fn *)malloc_for_ruby},
        {.name = "calloc", .replacement = (any_fn *)calloc_for_ruby},
        {.name = "realloc", .replacement = (any_fn *)realloc_for_ruby},
    };

    hooks_resolve(hooks, COUNT_OF(hooks), NULL);
    return hooks_apply(hooks, COUNT_OF(hooks), home) >= COUNT_OF(hooks);
}

void ruby_requests_start(void (*at_request)(const void *caller))
{
    /* During a collection, the collector's own calls of malloc would be taken for legal ones. */
    VALUE was_disabled = ruby.rb_gc_disable();

    mode = LEARNING;
    ruby.ruby_xfree(ruby.ruby_xmalloc2(1, 1));
    ruby.ruby_xfree(ruby.ruby_xcalloc(1, 1));
    void *block = ruby.ruby_xrealloc2(ruby.ruby_xrealloc(ruby.ruby_xmalloc(1), 2), 3, 1);
    if (ruby.ruby_sized_xrealloc && ruby.ruby_sized_xrealloc2)
        block = ruby.ruby_sized_xrealloc2(ruby.ruby_sized_xrealloc(block, 4, 3), 5, 1, 4);
    ruby.ruby_xfree(block);
    mode = SERVING;
    if (was_disabled == QFALSE)
        ruby.rb_gc_enable();
    if (legal_count == 0)
        journal_note("ruby's xmalloc does not call malloc, so it is no legal place");
    at_legal_request = at_request;
}

uint64_t ruby_requests_made(void)
{
    return made;
}

void ruby_requests_fail_one(void)
{
    mode = FAILING;
    ruby.ruby_xfree(ruby.ruby_xcalloc(1, 1));
}
