/* Bug: the table of units is kept in a static, which R's collector does not see.
 * Fix: preserve it. */
#include <Rinternals.h>

static SEXP units;

void R_init_ext(DllInfo *library)
{
    (void)library;
    units = PROTECT(Rf_allocVector(STRSXP, 2));
    SET_STRING_ELT(units, 0, Rf_mkChar("furlong"));
    SET_STRING_ELT(units, 1, Rf_mkChar("fathom"));
#ifdef FIXED
    R_PreserveObject(units);
#endif
    UNPROTECT(1);
}

SEXP unit_name(SEXP index)
{
    return Rf_ScalarString(STRING_ELT(units, Rf_asInteger(index) % 2));
}
