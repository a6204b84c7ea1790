#include "platform/world/thread_stacks.h"

#include "platform/compiler.h"
#include "platform/elf/module.h"
#include "platform/world/helper.h"

#include <stdlib.h>
#include <ucontext.h>

enum {
    /* A descriptor starts with its own address, that of its DTV, and its own again. */
    WORD_SELF = 2,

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
    const uint32_t *_thread_db_pthread_list, *_thread_db_pthread_tid;
    const uint32_t *_thread_db_rtld_global__dl_stack_used, *_thread_db_rtld_global__dl_stack_user;
} libc;

static bool described;
static size_t descriptor_size, storage_size;
static uintptr_t coroutine_return;

/* For the functions that helper_try runs. */
static struct range found;
static void (*visit_dead)(struct range dead);

/* A context takes too much of a small stack, so it lies here. */
static uintptr_t first_return_address(void)
{
    static ucontext_t context;
    static uintptr_t stack[16];

    context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    makecontext(&context, abort, 0);
    return *(const uintptr_t *)context.uc_mcontext.gregs[REG_RSP];
}

static bool bind_libc(const struct module *module, void *data)
{
    static const struct binding bindings[] = {
        BINDING(libc, __nptl_rtld_global),
        BINDING(libc, _thread_db_sizeof_pthread),
        BINDING(libc, _thread_db_pthread_list),
        BINDING(libc, _thread_db_pthread_tid),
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

    described = modules_find(bind_libc, NULL) && get_storage != NULL;
    if (described) {
        descriptor_size = *libc._thread_db_sizeof_pthread;
        get_storage(&storage_size, &alignment);
    }
    coroutine_return = first_return_address();
}

struct range thread_storage(uintptr_t thread_pointer)
{
    uintptr_t end = thread_pointer + descriptor_size;

    return (struct range){end - storage_size, end};
}

/* glibc does not say where its fields `stackblock` and `stackblock_size` are. They are the only
 * neighbours that make a range with the descriptor at its top. */
static void find_stack(uintptr_t descriptor, uintptr_t end)
{
    const uintptr_t *word = (const uintptr_t *)descriptor;

    if (word[WORD_SELF] != descriptor)
        return;
    for (; (uintptr_t)(word + 1) < end && found.start == 0; word++)
        if (word[0] > STACK_ADDRESS_MINIMUM && word[0] < descriptor && word[1] >= STACK_MINIMUM &&
            word[0] + word[1] - end <= PAGE_BYTES)
            found = (struct range){word[0], thread_storage(descriptor).start};
}

struct range thread_stack(uintptr_t thread_pointer)
{
    found = (struct range){0};
    if (described)
        helper_try(find_stack, thread_pointer, thread_pointer + descriptor_size);
    return found;
}

static void find_coroutine(uintptr_t from, uintptr_t to)
{
    for (from = ROUND_UP(from, sizeof from); from < to && found.end == 0; from += sizeof from)
        if (*(const uintptr_t *)from == coroutine_return)
            found.end = from;
}

bool stack_holds_coroutine(struct range part)
{
    found.end = 0;
    helper_try(find_coroutine, part.start, part.end);
    return found.end != 0;
}

static void visit_ended(uintptr_t list, uintptr_t is_cache)
{
    const struct list *head = (const struct list *)list, *node = head->next;

    for (size_t i = 0; node != head && i < LIST_LIMIT; i++, node = node->next) {
        uintptr_t descriptor = (uintptr_t)node - libc._thread_db_pthread_list[OFFSET_IN_FIELD];
        const uintptr_t *words = (const uintptr_t *)descriptor;

        found = (struct range){0};
        find_stack(descriptor, descriptor + descriptor_size);
        if (found.start == 0 ||
            *(const int *)(descriptor + libc._thread_db_pthread_tid[OFFSET_IN_FIELD]) > 0)
            continue;
        visit_dead((struct range){found.start, descriptor});
        /* Until a thread is joined, its descriptor holds its result. Then only its DTV lives on. */
        if (is_cache)
            visit_dead((struct range){(uintptr_t)&words[WORD_SELF], descriptor + descriptor_size});
    }
}

void ended_threads_each(void (*visit)(struct range dead))
{
    if (!described)
        return;

    uintptr_t loader = (uintptr_t)*libc.__nptl_rtld_global;
    uintptr_t used = loader + libc._thread_db_rtld_global__dl_stack_used[OFFSET_IN_FIELD];
    uintptr_t user = loader + libc._thread_db_rtld_global__dl_stack_user[OFFSET_IN_FIELD];

    visit_dead = visit;
    helper_try(visit_ended, used, false);
    helper_try(visit_ended, user + sizeof(struct list), true); /* _dl_stack_cache comes next */
}
