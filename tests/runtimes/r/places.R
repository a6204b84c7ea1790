dyn.load(commandArgs(TRUE)[1])

# An expression that spans lines is known by its first.
for (i in 1:3) {
  .Call("nested_cells"); .Call("three_labels")
}
without_source <- function(x) .Call("as_text", x)
invisible(without_source(TRUE))
invisible(identity(without_source(TRUE)))
source(commandArgs(TRUE)[2], keep.source = TRUE)
