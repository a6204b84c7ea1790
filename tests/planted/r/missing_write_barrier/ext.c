/* Bug: the list is filled through its data pointer, so once it is old, R does not know that it
 * holds young objects.  Fix: use SET_VECTOR_ELT. */
#include <Rinternals.h>

SEXP make_squares(SEXP count)
{
    int n = Rf_asInteger(count);
    SEXP list = PROTECT(Rf_allocVector(VECSXP, n));

    for (int i = 0; i < n; i++) {
        SEXP square = Rf_ScalarReal((double)(i + 1) * (i + 1));
#ifdef FIXED
        SET_VECTOR_ELT(list, i, square);
#else
        ((SEXP *)DATAPTR_RO(list))[i] = square;
#endif
    }
    UNPROTECT(1);
    return list;
}
