dyn.load(Sys.getenv("EXTENSION"))
bounds <- function(centre) .Call("make_bounds", centre)

test_that("bounds surround the centre", {
  expect_equal(bounds(10), list(10 - 0:3, 10 + 0:3))
})
