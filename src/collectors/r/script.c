#include "collectors/r/script.h"

#include "collectors/r/api.h"
#include "collectors/r/console.h"
#include "platform/text.h"

#include <limits.h>

enum { LABEL_BYTES = 256, SRCREF_SEARCH_WORDS = 16 };

/* The last is pkgload's, which devtools::test uses in place of the others. */
static const char loader_names[][16] = {"loadNamespace", "attachNamespace", "library", "load_all"};

static SEXP loaders[COUNT_OF(loader_names)];
static struct {
    SEXP srcref, srcfile, filename, wd;
} symbols;

/* Where a frame saves the line of its call, in words past struct r_context; 0 if not found. */
static size_t srcref_word;

static SEXP *words_after(const struct r_context *context)
{
    return (SEXP *)(context + 1);
}

static SEXP find_saved_srcref(void *marker)
{
    for (size_t word = 1; word < SRCREF_SEARCH_WORDS && !srcref_word; word++)
        if (words_after(*r.R_GlobalContext)[word] == marker)
            srcref_word = word;
    return *r.R_NilValue;
}

static void restore_srcref(void *srcref)
{
    *r.R_Srcref = srcref;
}

void r_script_prepare(void)
{
    SEXP srcref, marker;

    for (size_t i = 0; i < COUNT_OF(loaders); i++)
        loaders[i] = r.Rf_install(loader_names[i]);
    symbols.srcref = r.Rf_install("srcref");
    symbols.srcfile = r.Rf_install("srcfile");
    symbols.filename = r.Rf_install("filename");
    symbols.wd = r.Rf_install("wd");

    srcref = *r.R_Srcref;
    *r.R_Srcref = marker = symbols.srcref;
    r.R_ExecWithCleanup(find_saved_srcref, marker, restore_srcref, srcref);
}

static bool is_a(SEXP object, enum r_type type)
{
    return object && object->type == type;
}

static SEXP attribute(SEXP object, SEXP name)
{
    for (SEXP cell = object->attributes; is_a(cell, LISTSXP); cell = cell->cell.cdr)
        if (cell->cell.tag == name)
            return cell->cell.car;
    return NULL;
}

bool r_script_moved_on(void)
{
    static SEXP last_srcref;
    static unsigned last_expression;
    SEXP srcref = *r.R_Srcref;
    bool moved = last_expression != r_console.expressions;

    last_expression = r_console.expressions;
    if (srcref != last_srcref && r.layout_known && is_a(srcref, INTSXP)) {
        last_srcref = srcref;
        moved = true;
    }
    return moved;
}

/* The symbol in f(), package::f() or object$f(), or NULL. */
static SEXP called_name(const struct r_context *context)
{
    SEXP head = is_a(context->call, LANGSXP) ? context->call->cell.car : NULL;

    if (is_a(head, LANGSXP) && is_a(head->cell.cdr, LISTSXP) &&
        is_a(head->cell.cdr->cell.cdr, LISTSXP))
        head = head->cell.cdr->cell.cdr->cell.car;
    return is_a(head, SYMSXP) ? head : NULL;
}

bool r_script_is_loading(void)
{
    if (!r.layout_known)
        return false;
    for (const struct r_context *frame = *r.R_GlobalContext; frame; frame = frame->outer) {
        SEXP name = frame->flags & R_CONTEXT_FUNCTION ? called_name(frame) : NULL;

        for (size_t i = 0; name && i < COUNT_OF(loaders); i++)
            if (name == loaders[i])
                return true;
    }
    return false;
}

/* The statement that is running or, in compiled code, the function's definition. Not a distant
 * caller's line: that would make each place in a package one site for each line of the tests. */
static SEXP find_srcref(const struct r_context *function, const struct r_context *builtin)
{
    SEXP srcref = *r.R_Srcref;

    /* R clears the variable during .Call and its kin. */
    if (!srcref && builtin && srcref_word)
        srcref = words_after(builtin)[srcref_word];
    if (!is_a(srcref, INTSXP) && function && is_a(function->function, CLOSXP))
        srcref = attribute(function->function, symbols.srcref);
    return is_a(srcref, INTSXP) && srcref->vector.length > 0 ? srcref : NULL;
}

static const char *string_in(SEXP environment, SEXP symbol)
{
    SEXP value = is_a(environment, ENVSXP) ? r.Rf_findVarInFrame(environment, symbol) : NULL;

    return is_a(value, STRSXP) && value->vector.length > 0 ? r.R_CHAR(r.STRING_ELT(value, 0)) : "";
}

/* A relative name counts from the folder in which R read the file, and test runners change it. */
static const char *file_of(SEXP srcref)
{
    static char path[PATH_MAX];
    struct text text = TEXT_IN(path);
    SEXP file = srcref ? attribute(srcref, symbols.srcfile) : NULL;
    const char *name = string_in(file, symbols.filename);

    if (*path_name(name) == '\0')
        return NULL;
    if (name[0] == '/')
        return name;
    text_add(&text, string_in(file, symbols.wd));
    text_add(&text, text.length ? "/" : "");
    text_add(&text, name);
    return path;
}

static const struct r_context *innermost_function(const struct r_context *frame)
{
    while (frame && !(frame->flags & R_CONTEXT_FUNCTION))
        frame = frame->outer;
    return frame;
}

void r_script_describe(struct place *place)
{
    static char label[LABEL_BYTES];
    struct text text = TEXT_IN(label);
    const struct r_context *function, *builtin = NULL;
    const char *file;
    SEXP srcref;

    if (!r.layout_known)
        return;
    function = innermost_function(*r.R_GlobalContext);
    for (const struct r_context *frame = *r.R_GlobalContext; frame != function;
         frame = frame->outer)
        if (frame->flags == R_CONTEXT_BUILTIN)
            builtin = frame;
    srcref = find_srcref(function, builtin);
    file = file_of(srcref);
    if (file) {
        place->line = r.INTEGER(srcref)[0];
    } else if (r_console.line && !(function && innermost_function(function->outer))) {
        /* The script's own code, or a function that it has called itself. */
        file = r_console.path;
        place->line = r_console.line;
    }

    /* The statements of a sourced file run in a frame of the primitive eval, which says nothing. */
    if (file && function && !is_a(function->function, CLOSXP))
        function = NULL;
    if (function || builtin) {
        SEXP name = called_name(function ? function : builtin);

        text_add(&text, name ? r.R_CHAR(name->cell.car) : "function");
        text_add(&text, file ? "() at " : "()");
    }
    text_add(&text, file ? path_name(file) : "");
    place->script = file;
    place->label = text.length ? label : NULL;
}
