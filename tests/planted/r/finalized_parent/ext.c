/* Bug: a cursor points into its table's memory, but does not keep the table alive.
 * Fix: make the table the cursor's protected value. */
#include <Rinternals.h>
#include <stdlib.h>

enum { ROWS = 16 };

static void free_table(SEXP table)
{
    free(R_ExternalPtrAddr(table));
    R_ClearExternalPtr(table);
}

SEXP open_table(void)
{
    SEXP table = PROTECT(R_MakeExternalPtr(NULL, R_NilValue, R_NilValue));
    int *rows = malloc(ROWS * sizeof *rows);

    for (int i = 0; rows && i < ROWS; i++)
        rows[i] = i;
    R_SetExternalPtrAddr(table, rows);
    R_RegisterCFinalizer(table, free_table);
    UNPROTECT(1);
    return table;
}

SEXP last_row(SEXP table)
{
#ifdef FIXED
    SEXP owner = table;
#else
    SEXP owner = R_NilValue;
#endif
    return R_MakeExternalPtr((int *)R_ExternalPtrAddr(table) + ROWS - 1, R_NilValue, owner);
}

SEXP read_row(SEXP cursor)
{
    return Rf_ScalarInteger(*(int *)R_ExternalPtrAddr(cursor));
}
