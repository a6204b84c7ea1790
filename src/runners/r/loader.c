/* Evaluates the plug-in for testthat once R has booted. It then waits for testthat by itself. */
#include "gcstress.h"
#include "platform/elf/hook.h"
#include "runners/plug_ins.h"
#include "runners/runners.h"

#include <string.h>

typedef struct r_object *SEXP;

static struct {
    SEXP *R_BaseEnv, *R_NilValue;
    void (*setup_Rmainloop)(void);
    void (*run_Rmainloop)(void);
    const char *(*R_CHAR)(SEXP string);
    SEXP (*R_MakeExternalPtrFn)(any_fn *function, SEXP tag, SEXP kept);
    SEXP (*R_NewEnv)(SEXP parent, int hashed, int size);
    SEXP (*R_ParseEvalString)(const char *code, SEXP environment);
    int (*R_ToplevelExec)(void (*run)(void *), void *data);
    void (*Rf_defineVar)(SEXP symbol, SEXP value, SEXP environment);
    SEXP (*Rf_install)(const char *name);
    SEXP (*Rf_mkString)(const char *text);
    SEXP (*Rf_protect)(SEXP object);
    void (*Rf_unprotect)(int count);
    SEXP (*STRING_ELT)(SEXP vector, ptrdiff_t index);
} api;

static const struct binding needed[] = {
    BINDING(api, R_BaseEnv),       BINDING(api, R_NilValue),
    BINDING(api, setup_Rmainloop), BINDING(api, run_Rmainloop),
    BINDING(api, R_CHAR),          BINDING(api, R_MakeExternalPtrFn),
    BINDING(api, R_NewEnv),        BINDING(api, R_ParseEvalString),
    BINDING(api, R_ToplevelExec),  BINDING(api, Rf_defineVar),
    BINDING(api, Rf_install),      BINDING(api, Rf_mkString),
    BINDING(api, Rf_protect),      BINDING(api, Rf_unprotect),
    BINDING(api, STRING_ELT),
};

static struct hook main_loop;

static SEXP request(SEXP verb, SEXP text)
{
    char buffer[RUNNER_REPLY_SIZE];
    const char *bytes = api.R_CHAR(api.STRING_ELT(text, 0));
    const char *reply =
        runner_request(api.R_CHAR(api.STRING_ELT(verb, 0)), bytes, strlen(bytes), buffer);

    return reply ? api.Rf_mkString(reply) : *api.R_NilValue;
}

/* .Call takes a pointer with this tag in place of a routine's name. */
static void load(void *unused)
{
    SEXP environment = api.Rf_protect(api.R_NewEnv(*api.R_BaseEnv, true, 0));
    SEXP bridge = api.Rf_protect(api.R_MakeExternalPtrFn(
        (any_fn *)request, api.Rf_install("native symbol"), *api.R_NilValue));

    (void)unused;
    api.Rf_defineVar(api.Rf_install("bridge"), bridge, environment);
    api.R_ParseEvalString("{" SOURCE_r_support SOURCE_r_testthat "}", environment);
    api.Rf_unprotect(2);
}

/* In R 4.2 to 4.6, Rf_mainloop is these two calls. They are looked up this late because the
 * collector puts its own hook in the place of the first. */
static void boot_load_and_run(void)
{
    struct module home;

    if (!module_at((void *)main_loop.original, &home) ||
        module_bind(&home, needed, COUNT_OF(needed))) {
        runner_note_failure("R");
        main_loop.original();
        return;
    }
    api.setup_Rmainloop();
    gcstress_pause();
    if (!api.R_ToplevelExec(load, NULL))
        runner_note_failure("R");
    gcstress_resume();
    api.run_Rmainloop();
}

void r_runners_adopt(const struct module *module)
{
    if (module->path[0] != '\0' || !module_imports_prefix(module, "Rf_mainloop"))
        return;
    main_loop.name = "Rf_mainloop";
    main_loop.replacement = boot_load_and_run;
    hooks_resolve(&main_loop, 1, NULL);
    hooks_apply(&main_loop, 1, module);
}
