#include "collectors/r/allocation.h"

#include "collectors/collector.h"
#include "collectors/extension_calls.h"
#include "collectors/r/collection.h"
#include "collectors/r/free_rings.h"
#include "collectors/r/package_calls.h"
#include "collectors/r/script.h"
#include "collectors/r/verifier.h"
#include "core/charge.h"
#include "platform/elf/hook.h"

enum { VECTOR, CONS, NODE, ENVIRONMENT, ALLOCATORS };

static struct hook hooks[ALLOCATORS], malloc_hook;
static bool may_collect;

/* The block that R is about to take from malloc for a large vector that has been charged. */
static THREAD_LOCAL size_t charged_block;

static NOINLINE void visit_allocation(const void *caller, const struct r_arguments *arguments)
{
    struct place place = {0};
    struct visit visit;

    if (sites_wanted() || verifying()) {
        bool moved_on = r_script_moved_on(), call_changed = package_call_describe(caller, &place);

        /* One statement makes thousands of objects, and the first shows what the rest would. */
        if (options.per_site.number && !moved_on && !call_changed &&
            (place.native || !extension_call_seems_over()))
            return;
        extension_call_locate(&place);
        r_count_live();
        uncounted_begin();
        r_script_describe(&place);
        uncounted_end();
        place.loading = !(place.native && extension_holds(place.native)) && r_script_is_loading();
    }
    if (visit_admit(&visit, &place))
        r_collect(&visit, arguments);
}

static ALWAYS_INLINE void allocating(size_t size, const void *caller, struct r_arguments arguments)
{
    charge(size, caller);
    if (may_collect && visit_is_due())
        visit_allocation(caller, &arguments);
}

static ALWAYS_INLINE SEXP allocated(SEXP object)
{
    if (!r_is_verified || this_thread.uncounted)
        return object;

    struct place place = {.native = package_call_running()};

    if (place.native)
        r_remember(object, verifying_fully() ? trace_here() : trace_of_place(&place));
    else if (verifying_fully())
        r_remember(object, NO_TRACE); /* R's own collections free objects unseen */
    return object;
}

/* 0 for a type of which R makes no vector: it raises an error, or makes cells one by one. */
static size_t element_bytes(unsigned type)
{
    switch (type) {
    case RAWSXP:
    case NEW_CHARSXP:
        return 1;
    case LGLSXP:
    case INTSXP:
        return sizeof(int);
    case REALSXP:
    case STRSXP:
    case VECSXP:
    case EXPRSXP:
        return sizeof(double);
    case CPLXSXP:
        return 2 * sizeof(double);
    default:
        return 0;
    }
}

static SEXP new_vector(unsigned type, ptrdiff_t length, void *allocator)
{
    size_t each = element_bytes(type), data;

    /* A package's own allocator gets its memory in a way that counts, or does not. */
    if (each && length >= 0 && length < PTRDIFF_MAX / 32) {
        data = (size_t)length * each + (type == NEW_CHARSXP);
        allocating(R_VECTOR_HEADER_BYTES + (allocator ? 0 : data), CALLER(),
                   (struct r_arguments){0});
        if (data > R_SMALL_VECTOR_BYTES && !allocator)
            charged_block = R_VECTOR_HEADER_BYTES + (data + 7) / 8 * 8;
    }

    SEXP vector = r.Rf_allocVector3(type, length, allocator);
    return each ? allocated(vector) : vector;
}

static SEXP new_cons(SEXP car, SEXP cdr)
{
    allocating(R_NODE_BYTES, CALLER(), (struct r_arguments){{car, cdr}});
    return allocated(((SEXP(*)(SEXP, SEXP))hooks[CONS].original)(car, cdr));
}

static SEXP new_node(unsigned type)
{
    if (type != NILSXP)
        allocating(R_NODE_BYTES, CALLER(), (struct r_arguments){0});
    return allocated(r.Rf_allocSExp(type));
}

static SEXP new_environment(SEXP names, SEXP values, SEXP parent)
{
    allocating(R_NODE_BYTES, CALLER(), (struct r_arguments){{names, values, parent}});
    return allocated(
        ((SEXP(*)(SEXP, SEXP, SEXP))hooks[ENVIRONMENT].original)(names, values, parent));
}

static void *malloc_for_r(size_t size)
{
    void *(*original)(size_t) = (void *(*)(size_t))malloc_hook.original;
    void *block;

    if (size != R_PAGE_BYTES && (size != charged_block || size == 0))
        return original(size);
    charged_block = 0;
    uncounted_begin();
    block = original(size);
    uncounted_end();
    return block;
}

bool r_allocation_attach(void)
{
    hooks[VECTOR] = (struct hook){.name = "Rf_allocVector3", .replacement = (any_fn *)new_vector};
    hooks[CONS] = (struct hook){.name = "Rf_cons", .replacement = (any_fn *)new_cons};
    hooks[NODE] = (struct hook){.name = "Rf_allocSExp", .replacement = (any_fn *)new_node};
    hooks[ENVIRONMENT] =
        (struct hook){.name = "Rf_NewEnvironment", .replacement = (any_fn *)new_environment};
    malloc_hook = (struct hook){.name = "malloc", .replacement = (any_fn *)malloc_for_r};

    if (!r_hook_itself(hooks, ALLOCATORS))
        return false;
    hooks_resolve(&malloc_hook, 1, NULL);
    hooks_apply(&malloc_hook, 1, &r.home);
    return true;
}

void r_allocation_hook(const struct module *package)
{
    hooks_apply(hooks, ALLOCATORS, package);
}

void r_allocation_start_collecting(void)
{
    may_collect = true;
}
