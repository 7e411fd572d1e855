# Rscript coming_from.R ROWS.csv. The R side of docs/coming-from.md, on coming_from.py's rows.
# Four Stan models are compiled, and kept beside the rows. For the other forms, the code is printed.
suppressMessages({library(lme4); library(brms); library(marginaleffects)})
options(digits = 3)
path <- commandArgs(trailingOnly = TRUE)[1]
d <- read.csv(path)
d$rating <- ordered(d$rating)
new <- data.frame(x = 1, g = "a", k = "u", size = 10, t = 3)
pdf(NULL)

show <- function(...) for (call in as.list(substitute(list(...)))[-1]) {
  cat("\n>", deparse1(call), "\n")
  print(eval(call, globalenv()))
}
sampled <- function(name, ...) {
  brm(..., data = d, chains = 2, iter = 1500, cores = 1, seed = 1, refresh = 0,
      file = file.path(dirname(path), name))
}
stan <- function(...) {
  lines <- strsplit(stancode(..., data = d), "\n")[[1]]
  model <- lines[grep("^transformed parameters", lines):length(lines)]
  wanted <- "target \\+= .*(Y|lpmf)|(mu|sigma|hu|zi) \\+?= |normal_lpdf\\(b|gp_pred.* = |r_1.* = "
  noquote(trimws(grep(wanted, model, value = TRUE)))
}

# lme4, pscl and survey
fit <- lmer(y ~ x + (1 | g), d)
trials <- glmer(cbind(hits, size - hits) ~ x + k + (1 | g), d, binomial)
design <- survey::svydesign(~g, strata = ~ I(g < "e"), weights = ~t, data = d)
show(
  summary(fit), ranef(fit)$g["a", ], predict(fit, new), predict(fit, new, re.form = NA),
  sd(unlist(simulate(fit, 4000, seed = 1, newdata = new))),
  sd(unlist(simulate(fit, 4000, seed = 1, newdata = new, re.form = NULL))),
  class(plot(fit)), anova(fit, lmer(y ~ x + k + (1 | g), d)),
  fixef(trials), predict(trials, new, type = "response"), avg_slopes(trials, variables = "x"),
  avg_slopes(trials, variables = "x", wts = d$size),
  VarCorr(lmer(y ~ x + (1 + x || g), d)), VarCorr(lmer(y ~ k + (1 + k || g), d)),
  fixef(lmer(y ~ factor(w) + I(x^2) + (1 | g), d)),
  coef(summary(lmer(y ~ x + (1 | g), d, weights = rep(4, nrow(d))))),
  fixef(glmer(yes ~ x + (1 | g), d, binomial("probit"))),
  fixef(glmer(count ~ x + offset(log(t)) + (1 | g), d, poisson)),
  fixef(glmer.nb(count ~ x + (1 | g), d)), fixef(glmer(time ~ x + (1 | g), d, Gamma("log"))),
  coef(pscl::hurdle(some ~ x, d)), coef(summary(survey::svyglm(y ~ x, design)))
)

# brms, without compiling
show(
  stan(y ~ x, family = student), stan(yes ~ x, family = bernoulli),
  stan(yes ~ x, family = bernoulli("probit")), stan(count ~ x, family = negbinomial),
  stan(rating ~ x, family = cumulative), stan(rating ~ x, family = categorical),
  stan(bf(some ~ x, zi ~ x), family = zero_inflated_poisson),
  stan(some ~ x, family = zero_inflated_negbinomial), stan(some ~ x, family = hurdle_poisson),
  stan(bf(some ~ x, hu ~ x), family = hurdle_negbinomial),
  stan(spend ~ x, family = hurdle_gamma), stan(spend ~ x, family = hurdle_lognormal),
  stan(time ~ x, family = Gamma("log")), stan(share ~ x, family = Beta),
  stan(hits | trials(size) ~ x, family = beta_binomial), stan(time ~ x, family = exponential),
  stan(time ~ x, family = lognormal), stan(y | weights(w) ~ x),
  stan(y | se(s, sigma = TRUE) ~ x), stan(y ~ factor(k) + I(x^2)), stan(y ~ x + (1 + x || g)),
  stan(y ~ s(x)), stan(y ~ gp(x)), stan(y ~ gp(x, cov = "matern52")), stan(bf(y ~ x, sigma ~ x)),
  stan(y ~ x, prior = prior(normal(0, 1), coef = x)), default_prior(y ~ x, d)
)

# brms, sampled
fit <- sampled("linear", y ~ x + (1 | g))
trials <- sampled("trials", hits | trials(size) ~ x + k + (1 | g), family = binomial)
counts <- sampled("counts", count ~ x + offset(log(t)), family = poisson)
times <- sampled("times", time | cens(c) ~ x, family = weibull)
# A second model to compare, from the same Stan program.
unexposed <- update(counts, newdata = transform(d, t = 1), recompile = FALSE, seed = 1, refresh = 0)
show(
  summary(fit), ranef(fit)$g["a", , ], fitted(fit, new), predict(fit, new),
  fitted(fit, new, re_formula = NA), class(pp_check(fit, ndraws = 10)), loo(fit), bayes_R2(fit),
  hypothesis(fit, "x > 0"), fixef(trials), fitted(trials, new), bayes_R2(trials),
  avg_slopes(trials, variables = "x"), head(conditional_effects(trials, "x:k")[[1]], 2),
  fixef(counts), avg_slopes(counts, variables = "x"), bayes_R2(counts),
  loo_compare(loo(counts), loo(unexposed)), posterior_summary(times)[1:3, ]
)
