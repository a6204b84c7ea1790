/* The exported C++ operators. They call the exported malloc family, which charges the clock. Only
 * the C++ library can throw or catch, so a request that fails is handed to it. */
#include "allocator/backing.h"
#include "core/thread.h"
#include "interpose/allocation.h"
#include "platform/elf/hook.h"

#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#define GET_NEW_HANDLER "_ZSt15get_new_handlerv"

typedef const struct nothrow_t *nothrow;
typedef void new_handler(void);

#define NEW(symbol, parameters, ...) EXPORT void *symbol parameters;
#define DELETE(symbol, parameters, ...) EXPORT void symbol parameters;
#include "interpose/operators.def"
#undef NEW
#undef DELETE

/* The operators of a linked library that replaces them. The loader binds the program to the shim's,
 * which forward to these. The bytes are counted when these call malloc. */
static struct {
#define NEW(symbol, ...) __typeof__(symbol) *symbol;
#define DELETE NEW
#include "interpose/operators.def"
#undef NEW
#undef DELETE
} replaced;

static const struct binding operators[] = {
#define NEW(symbol, ...) BINDING(replaced, symbol),
#define DELETE NEW
#include "interpose/operators.def"
#undef NEW
#undef DELETE
};

static _Atomic bool started;
static bool new_is_replaced, aligned_alloc_is_replaced;
static struct module linked_cxx_library;

/* Set while a request that has been counted, and has failed, passes through the C++ library. */
static THREAD_LOCAL bool retrying;

static bool is_cxx_library(const struct module *module, void *found)
{
    if (!module_symbol(module, GET_NEW_HANDLER) || !module_symbol(module, "_Znwm"))
        return false;
    *(struct module *)found = *module;
    return true;
}

static bool is_allocator(const struct module *module)
{
    return module->start == backing_module.start;
}

/* Finds the operators that the program would have used without the shim, by visiting the modules in
 * the loader's order. */
static bool find_replacements(const struct module *module, void *past_shim)
{
    if (module->start == module_self()->start) {
        *(bool *)past_shim = true;
        return false;
    }

    bool has_new = module_symbol(module, "_Znwm") || module_symbol(module, "_Znam") ||
                   module_symbol(module, "_ZnwmSt11align_val_t") ||
                   module_symbol(module, "_ZnamSt11align_val_t");
    if (!*(bool *)past_shim) {
        new_is_replaced |= has_new;
        aligned_alloc_is_replaced |= module_symbol(module, "aligned_alloc") != NULL;
        return false;
    }
    if (has_new && !is_allocator(module) && !module_symbol(module, GET_NEW_HANDLER)) {
        module_bind(module, operators, COUNT_OF(operators));
        new_is_replaced = true;
    }
    return has_new;
}

void operators_start(void)
{
    if (started)
        return;
    backing_resolve();
    modules_find(find_replacements, &(bool){false});
    modules_find(is_cxx_library, &linked_cxx_library);
    /* Pairs with the acquire in ensure_started. */
    atomic_store_explicit(&started, true, memory_order_release);
}

static bool uses_operators(const struct module *module, void *unused)
{
    (void)unused;
    return module->start != module_self()->start &&
           (module_symbol(module, "_Znwm") || module_imports_prefix(module, "_Zn") ||
            module_imports_prefix(module, "_Zd"));
}

static _Atomic bool hiding_decided;

/* Decides once, under the loader's lock; see operators_before_plugin. */
static void hide_if_unused(uint64_t unloads, size_t count)
{
    (void)unloads, (void)count;
    if (!hiding_decided && !modules_find(uses_operators, NULL))
        for (size_t i = 0; i < COUNT_OF(operators); i++)
            if (!strstr(operators[i].name, "align_val_t"))
                module_hide(module_self(), operators[i].name);
    hiding_decided = true;
}

void operators_before_plugin(void)
{
    if (!hiding_decided)
        modules_hold(hide_if_unused);
}

static void ensure_started(void)
{
    if (UNLIKELY(!atomic_load_explicit(&started, memory_order_acquire)))
        operators_start();
}

/* A C program may have loaded the C++ library since start-up, and may unload it again. */
static void *cxx_symbol(const char *name)
{
    struct module library = linked_cxx_library;

    if (!library.name && !modules_find(is_cxx_library, &library))
        return NULL;
    return module_symbol(&library, name);
}

static new_handler *current_new_handler(void)
{
    new_handler *(*get)(void) = (new_handler * (*)(void)) cxx_symbol(GET_NEW_HANDLER);

    return get ? get() : NULL;
}

/* An alignment of 0 means the default. */
static ALWAYS_INLINE void *try_allocate(size_t size, size_t alignment)
{
    if (alignment == 0)
        return malloc(size);
    if (!aligned_alloc_is_replaced)
        return memalign(alignment, size);
    return aligned_alloc(alignment, size < REQUEST_LIMIT ? ROUND_UP(size, alignment) : size);
}

/* The standard's loop for a failed `new`: call the new-handler and try again, or throw if there is
 * none. The retries are not counted. */
static NOINLINE void *retry_or_throw(size_t size, size_t alignment)
{
    retrying = false;
    for (;;) {
        /* A program's own malloc may answer 0 bytes with NULL, which is no failure. */
        if (size == 0) {
            size = 1;
        } else {
            new_handler *handler = current_new_handler();

            if (!handler)
                break;
            handler();
        }
        uncounted_begin();

        void *block = try_allocate(size, alignment);
        uncounted_end();
        if (block)
            return block;
    }

    /* The C++ library's own operator throws bad_alloc for this size, which counts nothing. */
    __typeof__(_Znwm) *theirs = (__typeof__(_Znwm) *)cxx_symbol("_Znwm");
    if (theirs)
        theirs(SIZE_MAX);
    abort();
}

static ALWAYS_INLINE void *new_or_throw(size_t size, size_t alignment)
{
    void *block = retrying ? NULL : try_allocate(size, alignment);

    return block ? block : retry_or_throw(size, alignment);
}

/* A nothrow `new`. C cannot catch, so a failure goes to the C++ library's nothrow form, which calls
 * the basic operator and catches what that throws. */
static void *new_or_null(const char *symbol, size_t size, size_t alignment, nothrow tag)
{
    void *block = new_is_replaced ? NULL : try_allocate(size, alignment);
    void *theirs = block ? NULL : cxx_symbol(symbol);

    if (!theirs) {
        if (!new_is_replaced)
            return block;
        return alignment == 0 ? _Znwm(size) : _ZnwmSt11align_val_t(size, alignment);
    }
    retrying = !new_is_replaced;
    block = alignment == 0 ? ((void *(*)(size_t, nothrow))theirs)(size, tag)
                           : ((void *(*)(size_t, size_t, nothrow))theirs)(size, alignment, tag);
    retrying = false;
    return block;
}

// NOLINTBEGIN(bugprone-macro-parentheses): `parameters` and `arguments` bring their own.
#define NEW(symbol, parameters, arguments, standard)                                               \
    EXPORT void *symbol parameters                                                                 \
    {                                                                                              \
        ensure_started();                                                                          \
        if (!new_is_replaced)                                                                      \
            thread_name_wrapper(#symbol);                                                          \
        return UNLIKELY(replaced.symbol) ? replaced.symbol arguments : standard;                   \
    }
#define DELETE(symbol, parameters, arguments, standard)                                            \
    EXPORT void symbol parameters                                                                  \
    {                                                                                              \
        ensure_started();                                                                          \
        UNLIKELY(replaced.symbol) ? replaced.symbol arguments : standard;                          \
    }
// NOLINTEND(bugprone-macro-parentheses)
#include "interpose/operators.def"
