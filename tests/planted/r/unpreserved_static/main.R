invisible(compiler::enableJIT(0))
invisible(gc())
dyn.load(commandArgs(TRUE)[1])
for (i in 1:20) {
  if (nchar(.Call("unit_name", i)) != 7 - i %% 2) quit(status = 1)
}
cat("ok\n")
