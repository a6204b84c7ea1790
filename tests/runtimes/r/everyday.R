fit <- lm(mpg ~ wt + factor(cyl), data = mtcars)
print(summary(fit)$coefficients)

orders <- data.frame(id = 1:200, customer = paste0("c", 1:200 %% 7), total = 1:200 * 1.5)
customers <- data.frame(customer = paste0("c", 0:6), region = c(LETTERS[1:4], LETTERS[1:3]))
joined <- merge(orders, customers)
print(aggregate(total ~ region, joined, sum))

lines <- sprintf("%s paid %.2f on 2024-03-%02d", joined$customer, joined$total, joined$id %% 28 + 1)
print(table(regmatches(lines, regexpr("[0-9]$", lines))))
print(head(gsub("(\\w+) paid ([0-9.]+)", "\\2 from \\U\\1", lines, perl = TRUE)))

file <- tempfile()
saveRDS(list(fit, joined), file)
print(all.equal(readRDS(file), list(fit, joined)))

print(tryCatch(vector("list", -1), error = conditionMessage))
print(unlist(parallel::mclapply(1:2, function(n) sum(nchar(lines)) * n, mc.cores = 2)))
