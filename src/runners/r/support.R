# What the plug-in for testthat builds on, and the traits of R's own functions. The two files are
# evaluated in an environment of their own, in which `bridge` is the request function of runners.h.

request <- function(verb, text = "") .Call(bridge, verb, text)

broken <- FALSE

# Runs the plug-in's own work, with no collection. If that fails, the plug-in does nothing more, and
# this gives NULL.
own_work <- function(work) {
  request("pause")
  on.exit(request("resume"))
  if (!broken) {
    tryCatch(work, error = function(error) {
      broken <<- TRUE
      request("broken", "testthat")
      NULL
    })
  }
}

# Gives a name in a namespace a new value, and returns the old one.
rebind <- function(namespace, name, value) {
  original <- get(name, envir = namespace, inherits = FALSE)
  unlockBinding(name, namespace)
  assign(name, value, envir = namespace)
  lockBinding(name, namespace)
  original
}

# Makes a function call `observer` first, and return at once if that gives "decline". The function
# gets no extra frame. A package may keep a copy of it when it is installed, so its body refers to
# the observer only through a hook.
observe <- function(name, observer, namespace = baseenv()) {
  observed <- namespace[[name]]
  hook <- paste0("gcstress::", name)
  setHook(hook, list(observer), "replace")
  body(observed) <- bquote({
    if (length(getHook(.(hook))) && identical(getHook(.(hook))[[1L]](), "decline")) {
      return(invisible(TRUE))
    }
    .(body(observed))
  })
  rebind(namespace, name, observed)
}

# The code of the test that is running.
test_code <- NULL

# How `code` holds a call: 0 for not at all, 1 for only as a statement, and 2 for its value.
use_of <- function(target, code, is_statement = TRUE) {
  if (!is.call(code)) return(0L)
  if (identical(code, target)) return(if (is_statement) 1L else 2L)
  passes_on <- is_statement && deparse(code[[1L]])[1L] %in% c("{", "for", "if", "invisible")
  max(0L, vapply(as.list(code)[-1L], use_of, 0L, target = target, is_statement = passes_on))
}

# Outside any test, the script itself shows how a call is used.
script_code <- function() {
  file <- sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE))
  if (length(file) != 1L) return(NULL)
  tryCatch(as.call(c(as.name("{"), as.list(parse(file, keep.source = FALSE)))),
           error = function(error) NULL, warning = function(warning) NULL)
}

# system.time and testthat collect for their own ends, and a test's bare gc() reads nothing.
observe("gc", function() {
  caller <- environmentName(topenv(parent.frame(2L)))
  target <- as.call(as.list(sys.call(sys.parent())))
  code <- function() if (is.null(test_code)) script_code() else test_code
  if (!caller %in% c("base", "testthat") && !identical(own_work(use_of(target, code())), 1L)) {
    request("counts")
  }
})
observe("gcinfo", function() request("counts"))
observe("memory.profile", function() request("measures"))
