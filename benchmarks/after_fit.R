# Time R BMS's tables, plots and intervals with 5,000 stored models. Prints a task and its seconds.
# Usage: Rscript after_fit.R DATA.csv ROWS
arguments <- commandArgs(trailingOnly = TRUE)
suppressMessages(library(BMS))
data <- read.csv(arguments[1])
rows <- as.numeric(arguments[2])
fit <- bms(data, iter = 200000, nmodel = 5000, user.int = FALSE)
leading <- rownames(coef(fit))[1]
new <- data[rep_len(seq_len(nrow(data)), rows), -1]

report <- function(task, call, times = 1) {
  png(tempfile(), 800, 800)
  time <- system.time({
    force(call)
    dev.off()
  })
  cat(task, "\t", times * (time[["user.self"]] + time[["sys.self"]]), "\n", sep = "")
}
report("coef(exact=True)", coef(fit, exact = TRUE))
report("pmp", pmp.bma(fit))
report("topmodels", topmodels.bma(fit))
report("beta_draws", beta.draws.bma(fit))
report("conf_int", quantile(density(fit, plot = FALSE), c(0.025, 0.975)))
report("image", image(fit))
report("plot", plot(fit))
report("plot_comp", plotComp(fit, fit))
report("density plot", density(fit, leading))
report("predictive density plot", plot(pred.density(fit, new[1, ])))
# Its time and memory grow in step with the rows, so a hundredth of them is timed.
report("intervals", quantile(pred.density(fit, new[1:(rows / 100), ]), c(0.05, 0.95)), 100)
