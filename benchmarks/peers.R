# Time one call of an R package. Prints its CPU seconds and any PIPs.
# Usage: Rscript peers.R PACKAGE TASK DATA.csv SIZE G
arguments <- commandArgs(trailingOnly = TRUE)
package <- arguments[1]
task <- arguments[2]
data <- read.csv(arguments[3])
size <- as.numeric(arguments[4])
g <- arguments[5]
if (!suppressMessages(require(package, character.only = TRUE, quietly = TRUE))) quit(status = 3)

calls <- list(
  BMS = list(
    # R BMS stops an enumeration after `iter` models, so its rate is timed on the first ones.
    enumerate = function(data, size) {
      coef(bms(data, mcmc = "enumerate", iter = size, g = g, user.int = FALSE))
      NULL
    },
    sample = function(data, size) {
      fit <- bms(data, iter = size, g = "BRIC", mprior = "uniform", user.int = FALSE)
      coef(fit, order.by.pip = FALSE)[, "PIP"]
    },
    default = function(data, size) coef(bms(data, user.int = FALSE), order.by.pip = FALSE)[, "PIP"]
  ),
  BAS = list(
    # Without coef(), which would add to its time.
    enumerate = function(data, size) {
      prior <- c(UIP = "g-prior", EBL = "EB-local", hyper = "hyper-g")[[g]]
      alpha <- if (g == "hyper") 2 + 2 / nrow(data) else nrow(data)
      bas.lm(y ~ ., data[, 1:(log2(size) + 1)], prior = prior, alpha = alpha,
             method = "deterministic", n.models = size)
      NULL
    },
    sample = function(data, size) {
      bas.lm(y ~ ., data, prior = "g-prior", alpha = (ncol(data) - 1)^2, modelprior = uniform(),
             method = "MCMC", MCMC.iterations = size, n.models = size)$probne0.MCMC[-1]
    }
  ),
  BayesVarSel = list(
    enumerate = function(data, size) {
      Bvs(y ~ ., data[, 1:(log2(size) + 1)], prior.betas = "gZellner", n.keep = 500,
          time.test = FALSE)
      NULL
    },
    sample = function(data, size) {
      GibbsBvs(y ~ ., data, prior.betas = "FLS", prior.models = "Constant", n.iter = size,
               n.burnin = 100, time.test = FALSE)$inclprob
    }
  )
)

run <- calls[[package]][[task]]
invisible(capture.output(for (warm_up in 1:2) run(data, 1024)))
invisible(capture.output(time <- system.time(pips <- run(data, size))))
cat(time[["user.self"]] + time[["sys.self"]], pips, "\n")
