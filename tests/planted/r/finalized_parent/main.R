invisible(gc())
dyn.load(commandArgs(TRUE)[1])
cursor <- .Call("last_row", .Call("open_table"))
expected <- 15L
if (.Call("read_row", cursor) != expected) quit(status = 1)
cat("ok\n")
