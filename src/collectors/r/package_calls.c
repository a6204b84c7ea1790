#include "collectors/r/package_calls.h"

#include "collectors/collector.h"
#include "collectors/extension_calls.h"
#include "collectors/r/verifier.h"
#include "platform/stack/stack.h"

#include <string.h>

/* R 4.2 to 4.6. One that is missing here still collects, at a site with no native frame. */
// clang-format off
static const char allocating[][32] = {
    "GetRNGstate", "PutRNGstate", "R_alloc", "R_allocLD", "S_alloc", "S_realloc",
    "Rf_alloc3DArray", "Rf_allocArray", "Rf_allocLang", "Rf_allocList", "Rf_allocMatrix",
    "Rf_allocS4Object", "Rf_allocVector", "R_allocResizableVector", "Rf_mkNamed",
    "Rf_ScalarComplex", "Rf_ScalarInteger", "Rf_ScalarRaw", "Rf_ScalarReal", "Rf_ScalarString",
    "Rf_mkChar", "Rf_mkCharCE", "Rf_mkCharLen", "Rf_mkCharLenCE", "Rf_mkString",
    "Rf_install", "Rf_installChar", "Rf_installTrChar",
    "Rf_reEnc", "Rf_translateChar", "Rf_translateCharUTF8", "R_nchar",
    "Rf_lcons", "Rf_lang1", "Rf_lang2", "Rf_lang3", "Rf_lang4", "Rf_lang5", "Rf_lang6",
    "Rf_list1", "Rf_list2", "Rf_list3", "Rf_list4", "Rf_list5", "Rf_list6",
    "Rf_asChar", "Rf_asCharacterFactor", "Rf_asS4", "Rf_coerceVector", "Rf_PairToVectorList",
    "Rf_VectorToPairList", "Rf_lengthgets", "Rf_xlengthgets", "Rf_substitute",
    "Rf_duplicate", "Rf_shallow_duplicate", "R_duplicateAsResizable", "R_duplicate_attr",
    "R_shallow_duplicate_attr", "DUPLICATE_ATTRIB", "SHALLOW_DUPLICATE_ATTRIB",
    "Rf_copyMatrix", "Rf_copyMostAttrib", "Rf_getAttrib", "Rf_setAttrib", "R_getAttribNames",
    "R_getAttributes", "Rf_classgets", "Rf_dimgets", "Rf_dimnamesgets", "Rf_namesgets",
    "Rf_inherits", "R_class", "R_data_class", "R_check_class_etc", "R_check_class_and_super",
    "R_do_MAKE_CLASS", "R_do_new_object", "R_do_slot", "R_do_slot_assign", "R_getClassDef",
    "Rf_any_duplicated", "Rf_duplicated", "Rf_match", "R_compute_identical",
    "R_NewEnv", "Rf_defineVar", "Rf_setVar", "Rf_findFun", "Rf_findVar", "Rf_findVarInFrame",
    "Rf_findVarInFrame3", "R_getVar", "R_getVarEx", "R_lsInternal", "R_lsInternal3",
    "R_envSymbols", "R_FindNamespace", "R_MakeActiveBinding", "R_MakeDelayedBinding",
    "R_DotsElt", "R_DotsNames", "R_mkClosure", "R_mkhashtab", "R_sethash",
    "Rf_eval", "Rf_applyClosure", "R_forceAndCall", "R_tryEval", "R_tryEvalSilent", "R_tryCatch",
    "R_tryCatchError", "R_withCallingErrorHandler", "R_MakeUnwindCont", "R_UnwindProtect",
    "R_ParseEvalString", "R_ParseString", "R_ParseVector", "R_Serialize", "R_Unserialize",
    "Rf_asComplex", "Rf_asInteger", "Rf_asReal", /* to warn */
    "REprintf", "REvprintf", "Rprintf", "Rvprintf", /* under a sink */
    "Rf_PrintValue", "Rf_error", "Rf_errorcall", "Rf_warning", "Rf_warningcall",
    "R_CheckUserInterrupt", "R_PreserveObject", "R_NewPreciousMSet", "R_PreserveInMSet",
    "R_MakeExternalPtr", "R_MakeExternalPtrFn", "R_MakeWeakRef", "R_MakeWeakRefC",
    "R_RegisterCFinalizer", "R_RegisterCFinalizerEx", "R_RegisterFinalizer",
    "R_RegisterFinalizerEx", "R_RegisterCCallable", "R_GetCCallable", "R_new_altrep",
    "R_new_custom_connection",
};
// clang-format on

/* An allocation that lies deeper than this below a package's call is R's own. */
enum { CALL_DEPTH = 16 };

static struct {
    const void *caller; /* NULL once it is known to have returned */
    bool described;
} latest;

/* Each Rcpp object is preserved by this library, so its caller says more than its own frame. */
static struct module rcpp;

static void remember(const void *caller)
{
    latest.caller = caller;
    latest.described = false;
}

static void on_allocating_call(struct call *call)
{
    extension_call_enter(call);
    remember(call->caller);
    r_verify_call(call);
}

static void on_other_call(struct call *call)
{
    r_verify_call(call);
}

static bool choose_allocating(struct hook *hook)
{
    hook->on_entry = on_allocating_call;
    for (size_t i = 0; i < COUNT_OF(allocating); i++)
        if (strcmp(hook->name, allocating[i]) == 0)
            return true;
    return false;
}

static bool choose_checked_too(struct hook *hook)
{
    bool is_checked = r_verifier_choose(hook);

    if (choose_allocating(hook))
        return true;
    hook->on_entry = on_other_call;
    return is_checked;
}

const void *package_call_running(void)
{
    return latest.caller ? extension_call.address : NULL;
}

void package_calls_hook(const struct module *package, bool is_extension)
{
    extension_calls_hook(package, is_extension, &r.home,
                         is_extension && verifying() ? choose_checked_too : choose_allocating);
    if (strcmp(package->name, "Rcpp.so") == 0)
        rcpp = *package;
}

static bool follows_latest(const void *address, void *data)
{
    struct place *place = data;

    if (place->native)
        return true;
    if (address == latest.caller)
        place->native = address;
    return false;
}

bool package_call_describe(const void *caller, struct place *place)
{
    const void *outer;
    bool is_new;

    if (!module_holds(&r.home, caller)) {
        remember(caller);
        if (extension_holds(caller))
            extension_call_from(caller);
    }
    if (!latest.caller)
        return false;

    /* Nothing tells when a call returns, so the stack is searched for it. */
    outer = stack_find(follows_latest, place, CALL_DEPTH);
    is_new = !place->native || !latest.described;
    latest.caller = place->native;
    latest.described = true;

    /* A tail call returns straight to R, and has left no frame of the package to name. */
    if (module_holds(&r.home, place->native)) {
        place->native = NULL;
    } else if (outer && extension_holds(outer)) {
        bool swapped = module_holds(&rcpp, latest.caller);

        place->native = swapped ? outer : latest.caller;
        place->native_caller = swapped ? latest.caller : outer;
    }
    return is_new;
}
