#include "collectors/r/api.h"

#include "journal/writer.h"
#include "platform/elf/hook.h"
#include "platform/text.h"

struct r_api r;

bool r_bind(const struct module *home)
{
    const struct binding needed[] = {
        BINDING(r, R_GlobalContext),
        BINDING(r, R_BaseEnv),
        BINDING(r, R_NilValue),
        BINDING(r, R_Srcref),
        BINDING(r, ptr_R_ReadConsole),
        BINDING(r, ptr_R_Busy),
        BINDING(r, R_CHAR),
        BINDING(r, INTEGER),
        BINDING(r, STRING_ELT),
        BINDING(r, R_ExecWithCleanup),
        BINDING(r, R_ParseEvalString),
        BINDING(r, Rf_allocSExp),
        BINDING(r, Rf_allocVector3),
        BINDING(r, Rf_findVarInFrame),
        BINDING(r, Rf_install),
        BINDING(r, Rf_protect),
        BINDING(r, Rf_unprotect),
        BINDING(r, R_gc),
        BINDING(r, R_RunPendingFinalizers),
    };
    const char *missing = module_bind(home, needed, COUNT_OF(needed));

    r.home = *home;
    if (missing)
        journal_note_naming("this version of R does not export ", missing, "");
    return !missing;
}

bool r_hook_itself(struct hook *hooks, size_t count)
{
    hooks_resolve(hooks, count, &r.home);
    if (hooks_apply(hooks, count, &r.home) > 0)
        return true;
    /* In an executable, the compiler may have inlined the calls. */
    return r.home.path[0] != '\0' && direct_calls_redirect(hooks, count, &r.home) > 0;
}

void r_check_version(void)
{
    const int *version = r.INTEGER(r.R_ParseEvalString(
        "as.integer(c(R.version$major, strsplit(R.version$minor, '.', TRUE)[[1]]))", *r.R_BaseEnv));
    char buffer[160];
    struct text note = TEXT_IN(buffer);

    r.layout_known = version[0] == R_KNOWN_MAJOR && version[1] >= R_KNOWN_FIRST_MINOR &&
                     version[1] <= R_KNOWN_LAST_MINOR;
    if (r.layout_known)
        return;
    text_add(&note, "the internals of R ");
    text_add_number(&note, (unsigned)version[0]);
    text_add(&note, ".");
    text_add_number(&note, (unsigned)version[1]);
    text_add(&note, " are unknown, so there are no minor collections, no poison in small objects "
                    "and no R calls in sites");
    journal_note(buffer);
}
