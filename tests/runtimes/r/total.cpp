/* Rcpp preserves the argument by a call into its own library. */
#include <Rcpp/Lightest>

extern "C" SEXP total(SEXP argument)
{
    Rcpp::NumericVector numbers(argument);

    return Rf_ScalarReal(numbers[0] + numbers[1]);
}
