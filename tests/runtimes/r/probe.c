/* Native code at the edge of R's rules. Only functions with "dead" in their names break one. */
#include <Rinternals.h>

#include <R_ext/Altrep.h>
#include <stdint.h>

extern uint64_t gcstress_bytes(void) __attribute__((weak));

static R_altrep_class_t lazy_class;
static int in_native_call, finalized, finalized_in_native_call;

/* What each of many vectors adds to the clock. */
SEXP bytes_per_vector(SEXP length)
{
    enum { COUNT = 1000 };
    int n = Rf_asInteger(length);
    uint64_t before = gcstress_bytes();

    for (int i = 0; i < COUNT; i++)
        Rf_allocVector(REALSXP, n);
    return Rf_ScalarReal((double)(gcstress_bytes() - before) / COUNT);
}

/* Rf_cons protects its own arguments. */
SEXP nested_cells(void)
{
    SEXP list = R_NilValue;

    for (int i = 0; i < 3; i++)
        list = Rf_cons(R_NilValue, list);
    return list;
}

/* R would make the second vector where the first was. */
SEXP read_dead_vector(void)
{
    int *dead = INTEGER(Rf_ScalarInteger(1));

    Rf_ScalarInteger(2);
    return Rf_ScalarInteger(*dead);
}

SEXP read_dead_cell(void)
{
    SEXP dead = Rf_cons(R_NilValue, R_NilValue);

    Rf_cons(R_NilValue, R_NilValue);
    return Rf_ScalarInteger(TYPEOF(dead));
}

static R_xlen_t lazy_length(SEXP vector)
{
    (void)vector;
    return 1;
}

/* R turns its collector off around this method, so nothing in it needs protecting. */
static void *lazy_data(SEXP vector, Rboolean writable)
{
    SEXP data = Rf_ScalarInteger(42);

    (void)writable;
    R_set_altrep_data1(vector, Rf_mkString("expanded"));
    R_set_altrep_data2(vector, data);
    return INTEGER(data);
}

SEXP read_lazy_vector(void)
{
    SEXP vector = PROTECT(R_new_altrep(lazy_class, R_NilValue, R_NilValue));
    int value = INTEGER(vector)[0];

    UNPROTECT(1);
    return Rf_ScalarInteger(value);
}

static void count_finalizer(SEXP pointer)
{
    (void)pointer;
    finalized++;
    finalized_in_native_call += in_native_call;
}

SEXP drop_finalized_object(void)
{
    in_native_call = 1;
    R_RegisterCFinalizer(PROTECT(R_MakeExternalPtr(NULL, R_NilValue, R_NilValue)), count_finalizer);
    UNPROTECT(1);
    Rf_allocVector(REALSXP, 1);
    in_native_call = 0;
    return R_NilValue;
}

SEXP print_finalizer_counts(void)
{
    Rprintf("%d finalized, %d of them too early\n", finalized, finalized_in_native_call);
    return R_NilValue;
}

/* The first allocation lies several of R's frames below this one. */
SEXP as_text(SEXP number)
{
    SEXP text = PROTECT(Rf_coerceVector(number, STRSXP));

    UNPROTECT(1);
    return text;
}

static void add_label(SEXP list, int index)
{
    SET_VECTOR_ELT(list, index, Rf_mkString("label"));
}

/* One allocation in a helper, reached from three places. */
SEXP three_labels(void)
{
    SEXP list = PROTECT(Rf_allocVector(VECSXP, 3));

    add_label(list, 0);
    add_label(list, 1);
    add_label(list, 2);
    UNPROTECT(1);
    return list;
}

void R_init_probe(DllInfo *library)
{
    lazy_class = R_make_altinteger_class("lazy", "probe", library);
    R_set_altrep_Length_method(lazy_class, lazy_length);
    R_set_altvec_Dataptr_method(lazy_class, lazy_data);
    Rf_install("a symbol made while loading");
}

/* R would hand the dead vector's node to one of the others. */
SEXP use_dead_vector_late(SEXP count)
{
    SEXP lost = Rf_allocVector(REALSXP, 3);
    SEXP others = PROTECT(Rf_allocVector(VECSXP, Rf_asInteger(count)));

    R_gc();
    for (R_xlen_t i = 0; i < XLENGTH(others); i++)
        SET_VECTOR_ELT(others, i, Rf_allocVector(REALSXP, 3));
    SET_VECTOR_ELT(others, 0, lost);
    UNPROTECT(1);
    return R_NilValue;
}

SEXP write_dead_vector(void)
{
    double *data = REAL(Rf_allocVector(REALSXP, 4));

    Rf_allocVector(INTSXP, 2);
    data[2] = 1;
    return R_NilValue;
}

/* The helper is correct, and its caller does not protect the first result. */
static __attribute__((noinline)) SEXP new_numbers(int length)
{
    SEXP numbers = Rf_allocVector(REALSXP, length);

    REAL(numbers)[0] = length;
    return numbers;
}

SEXP join_dead_vector(SEXP length)
{
    SEXP first = new_numbers(Rf_asInteger(length));
    SEXP second = new_numbers(2);

    return Rf_list2(first, second);
}

SEXP call_back(SEXP call)
{
    return Rf_eval(call, R_GlobalEnv);
}

SEXP tail_call(SEXP call, SEXP environment)
{
    Rf_install("tail_call");
    __attribute__((musttail)) return Rf_eval(call, environment);
}
