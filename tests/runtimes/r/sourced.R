with_source <- function(x) {
  x <- !x
  .Call("as_text", x)
}
with_source(TRUE)
