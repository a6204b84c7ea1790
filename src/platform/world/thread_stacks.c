#include "platform/world/thread_stacks.h"

#include "platform/arch/frame.h"
#include "platform/compiler.h"
#include "platform/elf/module.h"
#include "platform/pages.h"
#include "platform/world/helper.h"

#include <stdlib.h>
#include <ucontext.h>

enum {
    OFFSET_IN_FIELD = 2, /* of the three numbers with which glibc describes a field to debuggers */
    STACK_MINIMUM = 16384,
    STACK_ADDRESS_MINIMUM = 4 << 20, /* where an executable starts, and above any thread's id */
    LIST_LIMIT = 1 << 20,            /* a stopped thread may have been changing the list */
};

struct list {
    const struct list *next, *previous;
};

static struct {
    const char *const *__nptl_rtld_global;
    const uint32_t *_thread_db_sizeof_pthread;
    const uint32_t *_thread_db_pthread_list, *_thread_db_pthread_tid, *_thread_db_pthread_specific;
    const uint32_t *_thread_db_rtld_global__dl_stack_used, *_thread_db_rtld_global__dl_stack_user;
} libc;

static bool has_layout;                            /* libc describes the layout of its structures */
static uintptr_t used_list, user_list, cache_list; /* of descriptors */
static size_t descriptor_size, storage_size;
static uintptr_t coroutine_return;

/* Arguments and results of the functions that helper_try runs, which can pass only a range. */
static struct range found;
static void (*visit_dead)(struct range dead);
static void (*visit_tid)(int tid);
static void (*visit_descriptor)(uintptr_t descriptor);

/* Where every coroutine from makecontext returns to. The context is too large for a small stack. */
static uintptr_t first_return_address(void)
{
    static ucontext_t context;
    static uintptr_t stack[16];

    context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    makecontext(&context, abort, 0);
    return context_return_address(&context);
}

static bool bind_libc(const struct module *module, void *data)
{
    static const struct binding bindings[] = {
        BINDING(libc, __nptl_rtld_global),
        BINDING(libc, _thread_db_sizeof_pthread),
        BINDING(libc, _thread_db_pthread_list),
        BINDING(libc, _thread_db_pthread_tid),
        BINDING(libc, _thread_db_pthread_specific),
        BINDING(libc, _thread_db_rtld_global__dl_stack_used),
        BINDING(libc, _thread_db_rtld_global__dl_stack_user),
    };

    (void)data;
    return module_bind(module, bindings, COUNT_OF(bindings)) == NULL;
}

void thread_stacks_start(void)
{
    void (*get_storage)(size_t * size, size_t * alignment) =
        (void (*)(size_t *, size_t *))symbol_first("_dl_get_tls_static_info");
    size_t alignment;

    has_layout = modules_find(bind_libc, NULL) && get_storage != NULL;
    if (has_layout) {
        uintptr_t loader = (uintptr_t)*libc.__nptl_rtld_global;

        used_list = loader + libc._thread_db_rtld_global__dl_stack_used[OFFSET_IN_FIELD];
        user_list = loader + libc._thread_db_rtld_global__dl_stack_user[OFFSET_IN_FIELD];
        cache_list = user_list + sizeof(struct list); /* _dl_stack_cache comes next */
        descriptor_size = *libc._thread_db_sizeof_pthread;
        get_storage(&storage_size, &alignment);
    }
    coroutine_return = first_return_address();
}

static uintptr_t descriptor_of(uintptr_t thread_pointer)
{
    return TLS_IS_ABOVE ? thread_pointer - descriptor_size : thread_pointer;
}

static uintptr_t thread_pointer_of(uintptr_t descriptor)
{
    return TLS_IS_ABOVE ? descriptor + descriptor_size : descriptor;
}

/* The size that the loader gives includes the descriptor only where the TLS lies below it. */
struct range thread_storage(uintptr_t thread_pointer)
{
    uintptr_t end = thread_pointer + (TLS_IS_ABOVE ? storage_size : descriptor_size);

    return (struct range){TLS_IS_ABOVE ? descriptor_of(thread_pointer) : end - storage_size, end};
}

/* Recognises a thread's descriptor by its pointer to the values of the first pthread keys, which
 * lie inside it. */
static bool is_descriptor(uintptr_t descriptor)
{
    uintptr_t field = descriptor + libc._thread_db_pthread_specific[OFFSET_IN_FIELD];

    return *(const uintptr_t *)field - descriptor < descriptor_size;
}

/* Finds a thread's stack in its descriptor. glibc does not say where the fields `stackblock` and
 * `stackblock_size` are, but they are the only two adjacent words that make a range with the
 * thread's storage at its top. */
static void find_stack(uintptr_t descriptor, uintptr_t end)
{
    const uintptr_t *word = (const uintptr_t *)descriptor;
    struct range storage = thread_storage(thread_pointer_of(descriptor));

    if (!is_descriptor(descriptor))
        return;
    for (; (uintptr_t)(word + 1) < end && found.start == 0; word++)
        if (word[0] > STACK_ADDRESS_MINIMUM && word[0] < descriptor && word[1] >= STACK_MINIMUM &&
            word[0] + word[1] - storage.end <= page_size())
            found = (struct range){word[0], storage.start};
}

struct range thread_stack(uintptr_t thread_pointer)
{
    uintptr_t descriptor = descriptor_of(thread_pointer);

    found = (struct range){0};
    if (has_layout)
        helper_try(find_stack, descriptor, descriptor + descriptor_size);
    return found;
}

/* Whether `word` is the marker of a signal frame on a signal stack that holds `pointer`. */
static bool starts_signal_stack(const uintptr_t *word, uintptr_t pointer)
{
    const ucontext_t *context = signal_frame_context(word);

    return *word == helper_signal_marker && (uintptr_t)context->uc_stack.ss_sp <= pointer &&
           (uintptr_t)word - (uintptr_t)context->uc_stack.ss_sp < context->uc_stack.ss_size;
}

static void find_nested_stack(uintptr_t from, uintptr_t to)
{
    const uintptr_t *word = (const uintptr_t *)ROUND_UP(from, sizeof from);

    for (; (uintptr_t)word < to && found.end == 0; word++)
        if (strip_pointer_signature(*word) == coroutine_return || starts_signal_stack(word, from))
            found.end = (uintptr_t)word;
}

bool stack_has_nested_stack(struct range part)
{
    found.end = 0;
    helper_try(find_nested_stack, part.start, part.end);
    return found.end != 0;
}

/* A walk stops at the head of any list, since a descriptor may move to another list while it is
 * being read. */
static bool is_head(const struct list *node)
{
    uintptr_t address = (uintptr_t)node;

    return address == used_list || address == user_list || address == cache_list;
}

static void walk_list(uintptr_t list, uintptr_t unused)
{
    const struct list *node = ((const struct list *)list)->previous;

    (void)unused;
    for (size_t i = 0; !is_head(node) && i < LIST_LIMIT; i++, node = node->previous)
        visit_descriptor((uintptr_t)node - libc._thread_db_pthread_list[OFFSET_IN_FIELD]);
}

static void descriptors_each(uintptr_t list, void (*visit)(uintptr_t descriptor))
{
    visit_descriptor = visit;
    if (has_layout)
        helper_try(walk_list, list, 0);
}

/* Not above 0 once the thread has ended. */
static int tid_of(uintptr_t descriptor)
{
    return *(const volatile int *)(descriptor + libc._thread_db_pthread_tid[OFFSET_IN_FIELD]);
}

static void visit_listed(uintptr_t descriptor)
{
    int tid = is_descriptor(descriptor) ? tid_of(descriptor) : 0;

    if (tid > 0)
        visit_tid(tid);
}

void listed_threads_each(void (*visit)(int tid))
{
    visit_tid = visit;
    descriptors_each(user_list, visit_listed);
    descriptors_each(used_list, visit_listed);
}

/* Visits the stack and the storage of a thread that has ended, apart from a part that lives on. */
static void visit_ended(uintptr_t descriptor, struct range alive)
{
    found = (struct range){0};
    find_stack(descriptor, descriptor + descriptor_size);
    if (found.start == 0 || tid_of(descriptor) > 0)
        return;
    visit_dead((struct range){found.start, alive.start});
    visit_dead((struct range){alive.end, thread_storage(thread_pointer_of(descriptor)).end});
}

/* The pointer to the DTV, which is the table of a thread's dynamic TLS. glibc keeps it for reuse.
 */
static struct range dtv_pointer_of(uintptr_t descriptor)
{
    uintptr_t start = thread_pointer_of(descriptor) + DTV_OFFSET;

    return (struct range){start, start + sizeof(void *)};
}

/* Until a thread is joined, its descriptor holds its result. */
static void visit_unjoined(uintptr_t descriptor)
{
    uintptr_t end = TLS_IS_ABOVE ? dtv_pointer_of(descriptor).end : descriptor + descriptor_size;

    visit_ended(descriptor, (struct range){descriptor, end});
}

static void visit_joined(uintptr_t descriptor)
{
    visit_ended(descriptor, dtv_pointer_of(descriptor));
}

void ended_threads_each(void (*visit)(struct range dead))
{
    visit_dead = visit;
    descriptors_each(used_list, visit_unjoined);
    descriptors_each(cache_list, visit_joined);
}
