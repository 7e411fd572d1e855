# Rscript peers.R JOBS.csv OUT.csv. Each job is fitted by rstanarm or lme4, and timed.
paths <- commandArgs(trailingOnly = TRUE)
invisible(Sys.setlocale("LC_COLLATE", "C"))
jobs <- read.csv(paths[1], colClasses = c(formula = "character"))
families <- list(
  linear = gaussian(), logistic = binomial(), poisson_regression = poisson()
)

by_rstanarm <- function(formula, data, job) {
  family <- if (job$model %in% names(families)) families[[job$model]] else rstanarm::neg_binomial_2()
  fitter <- if (grepl("|", job$formula, fixed = TRUE)) rstanarm::stan_glmer else rstanarm::stan_glm
  seconds <- system.time(
    fit <- fitter(
      formula, data = data, family = family, seed = job$seed, refresh = 0,
      cores = parallel::detectCores()
    )
  )[["elapsed"]]
  draws <- as.array(fit)
  ess <- min(apply(draws, 3, posterior::ess_bulk), apply(draws, 3, posterior::ess_tail))
  data.frame(name = "ess", value = ess, error = NA, seconds = seconds)
}

by_lme4 <- function(formula, data, job) {
  # Quadrature where lme4 has it, since Laplace's method is biased on small binary groups.
  simple <- length(lme4::findbars(formula)) == 1 && grepl("(1 |", job$formula, fixed = TRUE)
  seconds <- system.time(
    fit <- if (job$model == "linear") lme4::lmer(formula, data) else
      lme4::glmer(
        formula, data, families[[job$model]], nAGQ = if (simple) 25 else 1,
        control = lme4::glmerControl("bobyqa")
      )
  )[["elapsed"]]
  fixed <- coef(summary(fit))
  spreads <- subset(as.data.frame(lme4::VarCorr(fit)), is.na(var2))
  names <- ifelse(is.na(spreads$var1), "sigma", sprintf("sd(%s|%s)", spreads$var1, spreads$grp))
  data.frame(
    name = c(rownames(fixed), names), value = c(fixed[, 1], spreads$sdcor),
    error = c(fixed[, 2], spreads$sdcor * NA), seconds = seconds
  )
}

for (peer in unique(jobs$peer)) loadNamespace(peer)
for (i in seq_len(nrow(jobs))) {
  job <- jobs[i, ]
  fitter <- if (job$peer == "rstanarm") by_rstanarm else by_lme4
  found <- fitter(as.formula(job$formula), read.csv(job$data, stringsAsFactors = TRUE), job)
  write.table(cbind(job = i - 1, found), paths[2], sep = ",", row.names = FALSE, col.names = i == 1, append = i > 1)
}
