/* What the collector uses of R: its exported names, and the layouts that lie behind them.
 * R runs on one thread at a time, so nothing in this folder takes a lock. */
#ifndef GCSTRESS_COLLECTORS_R_API_H
#define GCSTRESS_COLLECTORS_R_API_H

#include "platform/compiler.h"
#include "platform/elf/hook.h"

#include <setjmp.h>

/* The versions for which this file's layouts hold. Of any other, only exported names are used. */
enum { R_KNOWN_MAJOR = 4, R_KNOWN_FIRST_MINOR = 2, R_KNOWN_LAST_MINOR = 6 };

enum r_type {
    NILSXP = 0,
    SYMSXP = 1,
    LISTSXP = 2,
    CLOSXP = 3,
    ENVSXP = 4,
    LANGSXP = 6,
    CHARSXP = 9,
    LGLSXP = 10,
    INTSXP = 13,
    REALSXP = 14,
    CPLXSXP = 15,
    STRSXP = 16,
    VECSXP = 19,
    EXPRSXP = 20,
    EXTPTRSXP = 22,
    RAWSXP = 24,
    FREESXP = 31,     /* a dead node; R sets it only in a build with the strict barrier */
    NEW_CHARSXP = 73, /* how mkChar asks Rf_allocVector3 for a string */
};

/* Any object. A vector's header ends after `vector`, and its data follow. */
typedef struct r_node {
    unsigned type : 5, dispatch : 3; /* dispatch: whether it is a scalar, has a class, is ALTREP */
    unsigned general : 16, is_marked : 1, debugging : 3, generation : 1;
    uint32_t references;
    struct r_node *attributes;
    struct r_node *next, *previous; /* in the ring of its generation */
    union {
        struct {
            struct r_node *car, *cdr, *tag;
        } cell;
        struct {
            ptrdiff_t length, true_length;
        } vector;
    };
} * SEXP;

enum {
    R_NODE_BYTES = sizeof(struct r_node),
    R_VECTOR_HEADER_BYTES = 48,
    R_SMALL_VECTOR_BYTES = 128, /* the data of a larger one come from malloc, with its header */
    R_PAGE_BYTES = 7960,        /* what R takes from malloc for nodes and small vectors */
};

enum { R_DISPATCH_ALTREP = 4 };
enum { R_CONTEXT_FUNCTION = 4, R_CONTEXT_BUILTIN = 64 };

/* The start of a frame of the interpreter; what follows differs between versions. */
struct r_context {
    struct r_context *outer;
    int flags;
    sigjmp_buf jump;
    int protected_count, depth;
    SEXP arguments, function, calling_environment, call, environment, on_exit;
    void *cleanup, *cleanup_data, *transient_top;
    int interrupts_suspended, collector_enabled;
};

struct r_api {
    struct module home;
    bool layout_known;

    struct r_context **R_GlobalContext;
    SEXP *R_BaseEnv, *R_NilValue, *R_Srcref;
    int (**ptr_R_ReadConsole)(const char *prompt, unsigned char *line, int size, int remember);
    void (**ptr_R_Busy)(int busy);

    const char *(*R_CHAR)(SEXP string);
    int *(*INTEGER)(SEXP vector);
    SEXP (*STRING_ELT)(SEXP vector, ptrdiff_t index);
    SEXP (*R_ExecWithCleanup)(SEXP (*run)(void *), void *data, void (*cleanup)(void *), void *);
    SEXP (*R_ParseEvalString)(const char *code, SEXP environment);
    SEXP (*Rf_allocSExp)(unsigned type);
    SEXP (*Rf_allocVector3)(unsigned type, ptrdiff_t length, void *allocator);
    SEXP (*Rf_findVarInFrame)(SEXP environment, SEXP symbol);
    SEXP (*Rf_install)(const char *name);
    SEXP (*Rf_protect)(SEXP object);
    void (*Rf_unprotect)(int count);
    void (*R_gc)(void);
    void (*R_RunPendingFinalizers)(void);
};

extern HIDDEN struct r_api r;

/* Fills in `r`, or says in a note which name is missing. */
bool r_bind(const struct module *home);

/* Resolves hooks that replace functions of R and puts them on its own calls, or returns false. */
bool r_hook_itself(struct hook *hooks, size_t count);

/* Asks a running R for its version, and settles `layout_known`. */
void r_check_version(void);

#endif
