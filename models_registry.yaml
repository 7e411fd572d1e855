# The single source for every model. docs/adding-a-model.md explains the fields.
# Gamma is (shape, rate). Power(k) is the improper density x ** k, which has no unit.

binomial:
  description: A proportion, from successes in trials or from 0/1 rows.
  likelihood: y ~ Binomial(n, theta)
  inputs:
    y: &successes
      kind: successes
      at_most: n
      description: Successes, or two labels with success= naming one.
    n: &trials {kind: count, default: 1, description: Trials in each row.}
  parameters:
    theta: &chance {support: unit, prior: "Beta(1, 1)", description: The chance of a success.}
  builder: bayes_models.builders.models.binomial
  reference: bayes_models.reference.models.binomial
  example:
    source: Girls among placenta previa births (Gelman et al., Bayesian Data Analysis)
    inputs: {y: 437, n: 980}
    priors: {theta: "Beta(1, 1)"}

normal_known_sigma:
  description: A mean, from measurements whose standard deviation is known.
  likelihood: y ~ Normal(mu, sigma)
  inputs:
    y: &measurements {kind: real, description: Measurements.}
    sigma: &known_sigma {kind: positive, description: "The known sd, one or one for each row."}
  parameters:
    mu: &mean {support: real, prior: Flat(), description: The mean.}
  builder: bayes_models.builders.models.normal_known_sigma
  reference: bayes_models.reference.models.normal_known_sigma
  example:
    source: Invented readings
    inputs: {y: [9.8, 10.4, 10.1, 9.6, 10.9, 10.2], sigma: 0.5}
    priors: {mu: "Normal(10, 2)"}

normal_known_mu:
  description: A variance, from measurements whose mean is known.
  likelihood: y ~ Normal(mu, sigma)
  inputs:
    y: *measurements
    mu: {kind: real, description: "The known mean, one or one for each row."}
  parameters:
    sigma2: &variance {support: positive, prior: Power(-1), description: The variance.}
    sigma: &sd
      support: positive
      square_root_of: sigma2
      description: The standard deviation. A prior may go on it instead of on sigma2.
  builder: bayes_models.builders.models.normal_known_mu
  reference: bayes_models.reference.models.normal_known_mu
  example:
    source: Invented readings of a 100 g standard
    inputs: {y: [100.3, 99.1, 100.8, 99.7, 101.2, 99.5, 100.1, 98.9, 100.6, 100.2], mu: 100}
    priors: {sigma2: "InverseGamma(3, 2)"}

normal:
  description: A mean and a variance, both unknown.
  likelihood: y ~ Normal(mu, sigma)
  inputs:
    y: *measurements
  parameters: {mu: *mean, sigma2: *variance, sigma: *sd}
  joint: sigma2
  builder: bayes_models.builders.models.normal
  reference: bayes_models.reference.models.normal
  example:
    source: Invented heights in cm
    inputs: {y: [171, 168, 180, 175, 163, 177, 172, 185, 169, 174, 166, 179]}
    priors: {joint: "NormalInverseGamma(170, 0.5, 3, 100)"}

poisson:
  description: A rate of events, from counts and the exposure behind each.
  likelihood: y ~ Poisson(rate * exposure)
  inputs:
    y: &events {kind: count, zero_without: exposure, description: Counts of events.}
    exposure: &exposure
      kind: nonnegative
      default: 1
      description: The time, area or population behind each count.
  parameters:
    rate: {support: positive, prior: Power(-0.5), description: Events per unit of exposure.}
  builder: bayes_models.builders.models.poisson
  reference: bayes_models.reference.models.poisson
  example:
    source: Invented faults and machine-years
    inputs: {y: [4, 7, 2, 9, 5], exposure: [1.5, 3, 1, 4, 2.5]}
    priors: {rate: "Gamma(2, 1)"}

exponential:
  description: A rate, from waiting times of which some may be cut short.
  likelihood: y ~ Exponential(rate)
  inputs:
    y: &waits {kind: nonnegative, description: Waiting times.}
    censored: &censored
      kind: flag
      default: 0
      description: True where the event had not yet happened at time y. Or give its opposite as event=.
  parameters:
    rate: {support: positive, prior: Power(-1), description: Events per unit of time.}
  builder: bayes_models.builders.models.exponential
  reference: bayes_models.reference.models.exponential
  example:
    source: Invented months to failure
    inputs:
      y: [2.1, 7.4, 0.8, 12, 4.3, 12, 3.6, 9.9]
      censored: [0, 0, 0, 1, 0, 1, 0, 0]
    priors: {rate: "Gamma(2, 10)"}

multinomial:
  description: The shares of several categories.
  likelihood: y ~ Multinomial(sum(y), theta)
  inputs:
    y: {kind: tally, description: "Counts by category, or one text label for each observation."}
    category: {kind: label, description: The category of each count; without y each row counts once.}
  parameters:
    theta:
      support: simplex
      per: category
      prior: Dirichlet(1)
      scaled: true
      description: Each share. With over 10 categories, the prior is weakened if it would swamp the data.
  builder: bayes_models.builders.models.multinomial
  reference: bayes_models.reference.models.multinomial
  example:
    source: A 1988 election poll (Gelman et al., Bayesian Data Analysis)
    inputs: {y: [727, 583, 137], category: [Bush, Dukakis, other]}
    priors: {theta: Dirichlet(1)}

negative_binomial:
  description: A chance of success, from the failures before a known number of successes.
  likelihood: y ~ NegativeBinomial(r, theta)
  inputs:
    y: {kind: count, description: Failures before the r-th success.}
    r: {kind: positive, description: The known number of successes.}
  parameters: {theta: *chance}
  builder: bayes_models.builders.models.negative_binomial
  reference: bayes_models.reference.models.negative_binomial
  example:
    source: Invented calls before a third sale
    inputs: {y: [7, 12, 4, 9, 15, 6], r: 3}
    priors: {theta: "Beta(3, 6)"}

geometric:
  description: A chance of success, from the failures before the first success.
  likelihood: y ~ NegativeBinomial(1, theta)
  inputs:
    y: {kind: count, description: "Failures before the first success: 0, 1, 2 and so on."}
  parameters: {theta: *chance}
  builder: bayes_models.builders.models.negative_binomial
  reference: bayes_models.reference.models.negative_binomial
  example:
    source: Invented retries
    inputs: {y: [0, 3, 1, 0, 5, 2, 1, 4]}
    priors: {theta: "Beta(3, 3)"}

gamma_known_shape:
  description: A rate, from positive amounts whose gamma shape is known.
  likelihood: y ~ Gamma(shape, rate)
  inputs:
    y: &amounts {kind: positive, description: Positive amounts.}
    shape: {kind: positive, description: The known shape.}
  parameters:
    rate: {support: positive, prior: Power(-1), description: The rate; the mean is shape / rate.}
  builder: bayes_models.builders.models.gamma_known_shape
  reference: bayes_models.reference.models.gamma_known_shape
  example:
    source: Invented repair times
    inputs: {y: [3.2, 5.9, 2.4, 7.7, 4.1, 3.8], shape: 3}
    priors: {rate: "Gamma(3, 4)"}

lognormal:
  description: The mean and variance of the logarithm of positive amounts.
  likelihood: log(y) ~ Normal(mu, sigma)
  inputs:
    y: *amounts
  parameters:
    mu: {<<: *mean, description: The mean of log(y); the median of y is exp(mu).}
    sigma2: {<<: *variance, description: The variance of log(y).}
    sigma: *sd
  joint: sigma2
  builder: bayes_models.builders.models.lognormal
  reference: bayes_models.reference.models.lognormal
  example:
    source: Invented order values
    inputs: {y: [23, 61, 14, 38, 112, 27, 45, 19, 74, 33]}
    priors: {joint: "NormalInverseGamma(3, 0.5, 3, 1)"}

poisson_changepoint:
  description: A series of counts whose rate changes once, at an unknown row.
  likelihood: y[t] ~ Poisson(rate_before if t < changepoint else rate_after)
  ordered: true
  inputs:
    y: {kind: count, description: "Counts in time order, over equal periods."}
  parameters:
    rate_before: {support: positive, prior: Power(-0.5), description: The rate before the change.}
    rate_after: {support: positive, prior: Power(-0.5), description: The rate from the change on.}
    changepoint:
      support: integer
      recovered: true
      description: The first row at the new rate, counted from 0; uniform on 1..n-1.
  builder: bayes_models.builders.models.poisson_changepoint
  reference: bayes_models.reference.models.poisson_changepoint
  example:
    source: Invented weekly complaints
    inputs: {y: [4, 6, 3, 5, 4, 7, 2, 5, 9, 11, 8, 12, 10, 7, 13, 9]}
    priors: {rate_before: "Gamma(3, 0.5)", rate_after: "Gamma(3, 0.5)"}

hierarchical_binomial:
  description: Many proportions, each pulled towards their common mean.
  likelihood: y ~ Binomial(n, theta[group]); theta ~ Beta(mean * concentration, (1 - mean) * concentration)
  inputs:
    y: *successes
    n: *trials
    group: &group {kind: label, description: The group of each row; by default each row is a group.}
  parameters:
    mean: {support: unit, prior: "Beta(0.5, 0.5)", description: The mean proportion of all groups.}
    concentration:
      support: positive
      prior: LogNormal(1, 1.5)
      scaled: true
      description: How alike the groups are, as a number of trials. The prior is divided by p (1 - p), for the overall proportion p.
    theta: {support: unit, per: group, recovered: true, description: Each group's proportion.}
  builder: bayes_models.builders.models.hierarchical_binomial
  reference: bayes_models.reference.models.hierarchical_binomial
  example:
    source: Invented returns by shop
    inputs: {y: [3, 9, 1, 14, 6, 0], n: [40, 55, 12, 70, 64, 9], group: [A, B, C, D, E, F]}
    priors: {mean: "Beta(2, 8)", concentration: "LogNormal(3, 1)"}

hierarchical_poisson:
  description: Many rates, each pulled towards their common mean.
  likelihood: y ~ Poisson(rate[group] * exposure); rate ~ Gamma(shape, shape / mean)
  inputs: {y: *events, exposure: *exposure, group: *group}
  parameters:
    mean: {support: positive, prior: Power(-1), description: The mean rate of all groups.}
    shape:
      support: positive
      prior: LogNormal(1, 1.5)
      scaled: true
      description: How alike the groups are; their coefficient of variation is 1 / sqrt(shape).
    rate: {support: positive, per: group, recovered: true, description: Each group's rate.}
  builder: bayes_models.builders.models.hierarchical_poisson
  reference: bayes_models.reference.models.hierarchical_poisson
  example:
    source: Invented faults by site
    inputs: {y: [5, 1, 14, 3, 19, 8], exposure: [4, 2, 6, 5, 7, 3], group: [A, B, C, D, E, F]}
    priors: {mean: "Gamma(4, 2)", shape: "LogNormal(1.5, 0.7)"}

hierarchical_normal:
  description: Many estimates with known standard errors, each pulled towards their common mean.
  likelihood: y ~ Normal(theta[group], sigma); theta ~ Normal(mu, tau)
  inputs: {y: *measurements, sigma: *known_sigma, group: *group}
  parameters:
    mu: {<<: *mean, description: The mean of all groups.}
    tau: {support: positive, prior: HalfFlat(), description: The sd between groups.}
    theta: {support: real, per: group, recovered: true, description: Each group's mean.}
  builder: bayes_models.builders.models.hierarchical_normal
  reference: bayes_models.reference.models.hierarchical_normal
  example:
    source: Coaching effects in eight schools (Rubin 1981)
    inputs:
      y: [28, 8, -3, 7, -1, 1, 18, 12]
      sigma: [15, 10, 16, 11, 9, 11, 10, 18]
      group: [A, B, C, D, E, F, G, H]
    priors: {mu: "Normal(0, 5)", tau: HalfCauchy(5)}

linear:
  description: Regression for a measurement with normal errors.
  likelihood: y ~ Normal(eta, sqrt(sigma ** 2 + se ** 2)), where eta is the formula's right-hand side
  link: identity
  least_squares: true
  inputs:
    y: *measurements
    se: &known_errors
      kind: nonnegative
      default: 0
      description: Each row's known standard error, as in a meta-analysis; sigma is then the spread beyond it.
    weights: &weights {kind: weights}
  parameters:
    sigma: &residual_sd
      support: positive
      prior: HalfStudentT(4, 1)
      scaled: true
      description: The scale of the errors.
    sigma2: {support: positive, square_of: sigma, description: The variance of the errors.}
  joint: sigma2
  builder: bayes_models.builders.families.linear
  reference: bayes_models.reference.families.linear
  example:
    source: Invented data
    inputs: &line {formula: y ~ x}
    data:
      x: &x [-1.6, -1.2, -0.9, -0.5, -0.3, 0, 0.2, 0.6, 0.8, 1.1, 1.5, 1.9]
      y: [-0.9, 0.3, -0.2, 0.9, 0.2, 1.4, 0.8, 1.2, 2.3, 1.7, 2.0, 3.1]
    priors: {joint: "NormalInverseGamma(0, 0.25, 4, 2)"}

robust_linear:
  description: Regression for a measurement with outliers.
  likelihood: y ~ StudentT(nu, eta, sqrt(sigma ** 2 + se ** 2)), where eta is the formula's right-hand side
  link: identity
  centre: median
  inputs:
    y: *measurements
    se: *known_errors
    weights: *weights
  parameters:
    sigma: *residual_sd
    nu: {support: positive, prior: "LogNormal(2, 1)", description: Degrees of freedom of the errors.}
  builder: bayes_models.builders.families.robust_linear
  reference: bayes_models.reference.families.robust_linear
  example:
    source: Invented data with one outlier
    inputs: *line
    data:
      x: *x
      y: [-0.9, 0.3, -0.2, 0.9, 0.2, 5.4, 0.8, 1.2, 2.3, 1.7, 2.0, 3.1]
    priors:
      Intercept: Normal(0, 2)
      x: Normal(0, 2)
      sigma: LogNormal(-0.5, 0.5)
      nu: Gamma(6, 1)

logistic:
  description: Regression for a yes/no outcome, or for successes in trials.
  likelihood: y ~ Binomial(n, F(eta)), where F is the inverse link and eta the formula's right-hand side
  link: logit
  other_links: [probit, cloglog]
  inputs: {y: *successes, n: *trials, weights: *weights}
  builder: bayes_models.builders.families.logistic
  reference: bayes_models.reference.families.logistic
  example:
    source: A dose-response bioassay (Racine et al. 1986)
    inputs: {formula: deaths ~ log_dose, n: animals}
    data: {log_dose: [-0.86, -0.3, -0.05, 0.73], animals: [5, 5, 5, 5], deaths: [0, 1, 3, 5]}
    priors: {Intercept: "Normal(0, 2)", log_dose: "Normal(0, 5)"}

ordinal:
  description: Regression for ordered categories, such as ratings.
  likelihood: P(y <= k) = F(cutpoint[k] - eta), where F is the inverse link and eta the formula's right-hand side
  link: logit
  other_links: [probit, cloglog]
  cutpoints: cutpoint
  inputs:
    y: {kind: label, description: "An ordered Categorical, numbers, or text with levels=."}
    weights: *weights
  parameters:
    cutpoint:
      support: ordered
      between: y
      prior: StudentT(3, 0, 4)
      description: The borders between neighbouring categories, which take the intercept's place.
  builder: bayes_models.builders.families.ordinal
  reference: bayes_models.reference.families.ordinal
  example:
    source: Invented ratings
    inputs: *line
    data:
      x: *x
      y: [1, 1, 2, 1, 2, 3, 2, 1, 3, 2, 3, 3]
    priors: {x: "Normal(0, 1)", cutpoint: "Normal(0, 1.5)"}

categorical:
  description: Regression for one of several categories with no order.
  likelihood: log(P(y = k) / P(y = first)) = eta[k], the formula's right-hand side with category k's own coefficients
  link: softmax
  inputs:
    y: {kind: label, description: "Labels. The first, in sorted order or in levels=, is the baseline."}
    weights: *weights
  builder: bayes_models.builders.families.categorical
  reference: bayes_models.reference.families.categorical
  example:
    source: Invented choices
    inputs: *line
    data:
      x: *x
      y: [bus, bus, car, bus, walk, car, bus, walk, car, walk, walk, car]
    priors: {car_Intercept: "Normal(0, 1)", walk_Intercept: "Normal(0, 1)", coefficients: "Normal(0, 1)"}

poisson_regression:
  description: Regression for counts, with an exposure.
  likelihood: y ~ Poisson(exposure * exp(eta)), where eta is the formula's right-hand side
  link: log
  inputs: {y: *events, exposure: *exposure, weights: *weights}
  builder: bayes_models.builders.families.poisson_regression
  reference: bayes_models.reference.families.poisson_regression
  example:
    source: Invented data
    inputs: &exposed_line {formula: y ~ x, exposure: years}
    data:
      x: *x
      years: &years [1, 2, 1, 3, 2, 1, 2, 1, 3, 2, 1, 2]
      y: [1, 2, 3, 5, 4, 3, 7, 3, 13, 9, 7, 15]
    priors: &log_priors {Intercept: "Normal(1, 1)", x: "Normal(0, 0.5)"}

negative_binomial_regression:
  description: Regression for counts that vary more than Poisson counts do.
  likelihood: y ~ NegativeBinomial(mean exposure * exp(eta), alpha), where eta is the formula's right-hand side
  link: log
  inputs: {y: *events, exposure: *exposure, weights: *weights}
  parameters:
    alpha: &alpha
      support: positive
      prior: LogNormal(1, 2)
      description: The shape; the variance is mean + mean ** 2 / alpha.
  builder: bayes_models.builders.families.negative_binomial_regression
  reference: bayes_models.reference.families.negative_binomial_regression
  example:
    source: Invented data
    inputs: *exposed_line
    data:
      x: *x
      years: *years
      y: [0, 5, 1, 2, 9, 1, 12, 2, 6, 21, 3, 26]
    priors: {<<: *log_priors, alpha: "LogNormal(1, 0.7)"}

exponential_regression:
  description: Regression for waiting times, of which some may be cut short.
  likelihood: y ~ Exponential(rate exp(eta)), where eta is the formula's right-hand side
  link: log
  centre: rate
  inputs: {y: *waits, censored: *censored, weights: *weights}
  builder: bayes_models.builders.families.exponential_regression
  reference: bayes_models.reference.families.exponential_regression
  example:
    source: Invented data
    inputs: {formula: y ~ x, censored: running}
    data:
      x: *x
      y: [3, 1.9, 3, 0.7, 2.2, 0.4, 1.3, 0.9, 0.2, 0.8, 0.1, 0.3]
      running: [1, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0]
    priors: {Intercept: "Normal(0, 1)", x: "Normal(0, 0.5)"}

zero_inflated_poisson:
  description: Regression for counts, where some rows could only ever be zero.
  likelihood: y = 0 with chance zero, else y ~ Poisson(exposure * exp(eta)), where eta is the formula's right-hand side
  link: log
  inputs: {y: *events, exposure: *exposure, weights: *weights}
  parameters:
    zero: &structural_zero
      support: unit
      prior: Beta(1, 1)
      description: The chance of a structural zero, beside those that the counts give.
  builder: bayes_models.builders.families.zero_inflated_poisson
  reference: bayes_models.reference.families.zero_inflated_poisson
  example:
    source: Invented data
    inputs: *exposed_line
    data: &counts_with_zeros
      x: *x
      years: *years
      y: [1, 0, 2, 5, 0, 3, 7, 0, 13, 0, 6, 15]
    priors: &zero_priors {<<: *log_priors, zero: "Beta(3, 6)"}

zero_inflated_negative_binomial:
  description: Regression for counts that vary widely, where some rows could only ever be zero.
  likelihood: y = 0 with chance zero, else y ~ NegativeBinomial(mean exposure * exp(eta), alpha), where eta is the formula's right-hand side
  link: log
  inputs: {y: *events, exposure: *exposure, weights: *weights}
  parameters: {zero: *structural_zero, alpha: *alpha}
  builder: bayes_models.builders.families.zero_inflated_negative_binomial
  reference: bayes_models.reference.families.zero_inflated_negative_binomial
  example:
    source: Invented data
    inputs: *exposed_line
    data: *counts_with_zeros
    priors: &zero_alpha_priors {<<: *zero_priors, alpha: "LogNormal(1.5, 0.5)"}

hurdle_poisson:
  description: Regression for whether a count is zero, and for its size if it is not.
  likelihood: y = 0 with chance zero, else y ~ Poisson(exposure * exp(eta)) given y > 0, where eta is the formula's right-hand side
  link: log
  inputs: &hurdle_counts
    y: *events
    exposure:
      <<: *exposure
      kind: positive
      if_zero: Leave out the rows in which nothing could happen.
      proportional: false
    weights: *weights
  parameters:
    zero: &zero
      support: unit
      prior: Beta(1, 1)
      follows_outcome: true
      description: The chance of a zero. By default it has the predictors of the outcome.
  builder: bayes_models.builders.families.hurdle_poisson
  reference: bayes_models.reference.families.hurdle_poisson
  example:
    source: Invented data
    inputs: *exposed_line
    data: *counts_with_zeros
    priors: *zero_priors

hurdle_negative_binomial:
  description: Regression for whether a count is zero, and for its widely varying size if it is not.
  likelihood: y = 0 with chance zero, else y ~ NegativeBinomial(mean exposure * exp(eta), alpha) given y > 0, where eta is the formula's right-hand side
  link: log
  inputs: *hurdle_counts
  parameters: {zero: *zero, alpha: *alpha}
  builder: bayes_models.builders.families.hurdle_negative_binomial
  reference: bayes_models.reference.families.hurdle_negative_binomial
  example:
    source: Invented data
    inputs: *exposed_line
    data: *counts_with_zeros
    priors: *zero_alpha_priors

hurdle_lognormal:
  description: Regression for amounts with zeros and a long tail, such as revenue per visitor.
  likelihood: y = 0 with chance zero, else y ~ LogNormal(eta, sigma), where eta is the formula's right-hand side
  link: log
  centre: median
  inputs: &hurdle_amounts
    y: {kind: nonnegative, description: "Amounts, some of which are zero."}
    weights: *weights
  parameters:
    zero: *zero
    sigma: &log_sd
      support: positive
      prior: HalfStudentT(4, 1)
      scaled: true
      description: The sd of log(y).
  builder: bayes_models.builders.families.hurdle_lognormal
  reference: bayes_models.reference.families.hurdle_lognormal
  example:
    source: Invented data
    inputs: *line
    data: &amounts_with_zeros
      x: *x
      y: [1.4, 0, 0.9, 2.8, 0, 2.1, 4.6, 0, 3.0, 7.2, 0, 6.1]
    priors: {<<: *zero_priors, sigma: "LogNormal(-0.7, 0.4)"}

hurdle_gamma:
  description: Regression for amounts with zeros, such as claims or rainfall.
  likelihood: y = 0 with chance zero, else y ~ Gamma(shape, mean exp(eta)), where eta is the formula's right-hand side
  link: log
  inputs: *hurdle_amounts
  parameters:
    zero: *zero
    shape: &gamma_shape
      support: positive
      prior: LogNormal(2, 2.5)
      description: The amounts' coefficient of variation is 1 / sqrt(shape).
  builder: bayes_models.builders.families.hurdle_gamma
  reference: bayes_models.reference.families.hurdle_gamma
  example:
    source: Invented data
    inputs: *line
    data: *amounts_with_zeros
    priors: {<<: *zero_priors, shape: "LogNormal(1.5, 0.5)"}

gamma_regression:
  description: Regression for positive amounts whose sd grows with their mean.
  likelihood: y ~ Gamma(shape, mean exp(eta)), where eta is the formula's right-hand side
  link: log
  inputs:
    y: {<<: *amounts, if_zero: 'For amounts with zeros, use "hurdle_gamma".'}
    weights: *weights
  parameters: {shape: *gamma_shape}
  builder: bayes_models.builders.families.gamma_regression
  reference: bayes_models.reference.families.gamma_regression
  example:
    source: Invented data
    inputs: *line
    data:
      x: *x
      y: [1.4, 2.0, 0.9, 2.8, 1.7, 2.1, 4.6, 3.9, 3.0, 7.2, 4.4, 6.1]
    priors: {<<: *log_priors, shape: "LogNormal(2, 0.5)"}

beta_regression:
  description: Regression for proportions that are not counts, such as shares of income.
  likelihood: y ~ Beta(mean logistic(eta), concentration), where eta is the formula's right-hand side
  link: logit
  inputs:
    y: {kind: proportion, description: "Proportions, strictly between 0 and 1."}
    weights: *weights
  parameters:
    concentration:
      support: positive
      prior: LogNormal(3, 3)
      description: The variance is mean * (1 - mean) / (1 + concentration).
  builder: bayes_models.builders.families.beta_regression
  reference: bayes_models.reference.families.beta_regression
  example:
    source: Invented data
    inputs: *line
    data:
      x: *x
      y: [0.21, 0.35, 0.18, 0.44, 0.39, 0.58, 0.47, 0.52, 0.74, 0.61, 0.69, 0.86]
    priors: &beta_priors {Intercept: "Normal(0, 0.7)", x: "Normal(0, 0.5)", concentration: "LogNormal(3, 0.4)"}

beta_binomial_regression:
  description: Regression for successes in trials that vary more than binomial counts do.
  likelihood: y ~ BetaBinomial(n, mean logistic(eta), concentration), where eta is the formula's right-hand side
  link: logit
  inputs: {y: *successes, n: *trials, weights: *weights}
  parameters:
    concentration:
      support: positive
      prior: LogNormal(3, 3)
      description: Two trials of one row have the correlation 1 / (1 + concentration).
  builder: bayes_models.builders.families.beta_binomial_regression
  reference: bayes_models.reference.families.beta_binomial_regression
  example:
    source: Invented data
    inputs: {formula: y ~ x, n: trials}
    data:
      x: *x
      trials: [20, 12, 25, 18, 30, 15, 22, 10, 28, 16, 24, 19]
      y: [2, 6, 3, 10, 8, 11, 8, 7, 24, 8, 15, 18]
    priors: *beta_priors

weibull_regression:
  description: Regression for times to an event whose hazard rises or falls; some may be cut short.
  likelihood: y ~ Weibull(shape, scale exp(eta)), where eta is the formula's right-hand side
  link: log
  centre: scale
  inputs:
    y: &times
      kind: positive
      description: Times or amounts.
      if_zero: >-
        For a time that was rounded down, give half the smallest unit. For amounts with zeros, use
        "hurdle_lognormal" or "hurdle_gamma".
    censored: *censored
    weights: *weights
  parameters:
    shape:
      support: positive
      prior: LogNormal(0, 1.5)
      description: The hazard rises with time if it is above 1, and falls if it is below.
  builder: bayes_models.builders.families.weibull_regression
  reference: bayes_models.reference.families.weibull_regression
  example:
    source: Invented data
    inputs: &censored_line {formula: y ~ x, censored: running}
    data: &lifetimes
      x: *x
      y: [0.8, 1.9, 1.1, 2.7, 1.5, 3.4, 2.2, 5, 3.1, 4.2, 5, 5]
      running: [0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 1, 1]
    priors: {<<: *log_priors, shape: "LogNormal(0.7, 0.4)"}

lognormal_regression:
  description: Regression for times or amounts with a long tail; some may be cut short.
  likelihood: y ~ LogNormal(eta, sigma), where eta is the formula's right-hand side
  link: log
  centre: median
  inputs: {y: *times, censored: *censored, weights: *weights}
  parameters: {sigma: *log_sd}
  builder: bayes_models.builders.families.lognormal_regression
  reference: bayes_models.reference.families.lognormal_regression
  example:
    source: Invented data
    inputs: *censored_line
    data: *lifetimes
    priors: {<<: *log_priors, sigma: "LogNormal(-0.7, 0.4)"}
