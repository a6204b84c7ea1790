invisible(compiler::enableJIT(0))
invisible(gc())
dyn.load(commandArgs(TRUE)[1])
for (i in 1:5) {
  if (sum(unlist(.Call("make_squares", 4L))) != 30) quit(status = 1)
}
cat("ok\n")
