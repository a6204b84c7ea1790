# The plug-in for testthat 3. Every test, and every file of tests, goes through its test_code.

SEED <- 1L

file <- NULL  # the name of the file of tests that is being run
block <- NULL # the innermost test, describe block or file
coming <- NULL # the name of the test that test_that is about to run

# A line in the file of the failure, where there is one.
describe_failure <- function(failure) {
  place <- failure$srcref
  name <- if (!is.null(place)) basename(attr(place, "srcfile")$filename)
  paste(c(if (length(name)) paste0(name, ":", place[1L]), failure$message), collapse = ": ")
}

text_of <- function(description) paste(enc2utf8(c(file, description)), collapse = ": ")

# Returns the new block, FALSE for an unwanted test, and NULL inside a test.
enter <- function(namespace, description, is_test, code) {
  if (!is.null(request("testing"))) return(NULL)
  text <- text_of(description)
  name <- if (!is.null(coming)) coming else if (is_test) request("name", text)
  coming <<- NULL
  if (is_test && is.null(request("wanted", name))) return(FALSE)

  block <<- list2env(list(outer = block, text = text, name = name, failure = NULL,
                          reporter = namespace$get_reporter()))
  if (is_test) {
    test_code <<- code
    request("begin", name)
  }
  block
}

# A failure outside the tests of a file or of a describe block is reported under that one's name.
leave <- function(entered) {
  block <<- entered$outer
  test_code <<- NULL
  if (!is.null(entered$failure)) {
    if (is.null(entered$name)) request("begin", request("name", entered$text))
    request("fail", entered$failure)
  } else if (!is.null(entered$name)) {
    request("pass")
  }
}

follow_tests <- function(namespace) {
  # Before 3.3 the description is an argument. From 3.3, describe() comes by here as well.
  takes_description <- "test" %in% names(formals(namespace$test_code))

  # test_that spends milliseconds on the test's options and locale before it calls test_code.
  observe("test_that", namespace = namespace, function() {
    description <- parent.frame()$desc
    is_valid <- is.character(description) && length(description) == 1L
    own_work(if (is_valid && is.null(request("testing"))) {
      if (!takes_description) {
        description <- namespace$test_description(c(namespace$the$description, description))
      }
      name <- request("name", text_of(description))
      coming <<- request("wanted", name)
      if (is.null(coming)) "decline"
    })
  })

  run <- rebind(namespace, "test_code", function(...) {
    entered <- own_work({
      caller <- sys.function(sys.parent())
      arguments <- if (takes_description) {
        (function(test, code, ...) list(test, code))(...)
      } else {
        (function(code, ...) list(namespace$test_description(), code))(...)
      }
      is_test <- !is.null(arguments[[1L]]) && !identical(caller, namespace$describe)
      enter(namespace, arguments[[1L]], is_test, arguments[[2L]])
    })
    if (isFALSE(entered)) return(invisible(TRUE))
    if (!is.null(entered)) on.exit(own_work(leave(entered)))
    run(...)
  })

  # A test that runs tests of its own gives them another reporter.
  is_ok <- rebind(namespace, "expectation_ok", function(exp) {
    if (inherits(exp, c("expectation_failure", "expectation_error"))) own_work({
      is_ours <- is.null(block$reporter) || identical(block$reporter, namespace$get_reporter())
      if (!is.null(block) && is.null(block$failure) && is_ours) {
        block$failure <- describe_failure(exp)
      }
    })
    is_ok(exp)
  })
}

is_seeded <- FALSE
observe("set.seed", function() is_seeded <<- is_seeded || is.null(block))

# From 3.3, source_file shuffles with R's own generator. This takes a seed of its own for that.
shuffle <- function(x, ...) {
  if (is_seeded) return(sample(x, ...))
  state <- mget(".Random.seed", envir = globalenv(), ifnotfound = list(NULL))[[1L]]
  on.exit({
    is_seeded <<- FALSE
    rm(".Random.seed", envir = globalenv())
    if (!is.null(state)) assign(".Random.seed", state, envir = globalenv())
  })
  set.seed(SEED)
  sample(x, ...)
}

follow_files <- function(namespace) {
  source_file <- rebind(namespace, "source_file", function(path, ...) {
    outer <- file
    on.exit(file <<- outer)
    own_work(if (is.character(path)) file <<- basename(path))
    source_file(path, ...)
  })
  environment(source_file) <- list2env(list(sample = shuffle), parent = namespace)
}

# testthat would delete the snapshots of the tests that are left out.
keep_snapshots <- function(namespace) {
  rebind(namespace, "snapshot_cleanup", function(...) invisible())
  for (method in c("write", "delete")) {
    namespace$FileSnaps$set("public", method, function(...) invisible(), overwrite = TRUE)
  }
}

follow_testthat <- function(...) own_work({
  namespace <- asNamespace("testthat")
  if (!is.null(request("partial"))) keep_snapshots(namespace)
  follow_files(namespace)
  follow_tests(namespace)
})

if (isNamespaceLoaded("testthat")) follow_testthat()
setHook(packageEvent("testthat", "onLoad"), follow_testthat)
