# Usage: native_calls.R jsonlite|LIBRARY CALLS TORTURE. Prints the seconds that the calls took.
arguments <- commandArgs(TRUE)
check <- if (arguments[1] == "jsonlite") {
  function(i) {
    parsed <- jsonlite::parse_json(sprintf('{"id": %d, "tags": ["a", "b"]}', i))
    stopifnot(identical(parsed, list(id = i, tags = list("a", "b"))))
  }
} else {
  dyn.load(arguments[1])
  function(i) if (.Call("make_bounds", i)[[1]][1] != i) stop("wrong bounds")
}
check_all <- function(calls) for (i in seq_len(calls)) check(i)

# Loading and compiling happen once, so they must not be scaled up with the calls.
for (warming in 1:3) check_all(1)
started <- Sys.time()
invisible(gctorture(as.logical(arguments[3])))
check_all(as.integer(arguments[2]))
invisible(gctorture(FALSE))
cat(as.numeric(Sys.time() - started, units = "secs"), "\n")
