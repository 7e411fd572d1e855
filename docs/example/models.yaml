rayleigh:
  description: The scale of wind speeds, or of any distance in a plane.
  likelihood: y ~ Rayleigh(scale)
  inputs:
    y: {kind: positive, description: Speeds.}
  parameters:
    scale: {support: positive, prior: Power(-1), description: The commonest speed.}
  builder: rayleigh_builder.py
  reference: rayleigh_reference.py
  example:
    source: Invented wind speeds
    inputs: {y: [4.1, 7.9, 2.6, 5.5, 9.3, 6.0, 3.8]}
    priors: {scale: "LogNormal(1.5, 0.5)"}

amounts:
  description: Regression for positive amounts whose sd grows with their mean.
  likelihood: y ~ Gamma(shape, shape / exp(eta))
  link: log
  inputs:
    y: {kind: positive, description: Positive amounts.}
  parameters:
    shape: {support: positive, prior: "LogNormal(2, 2)", description: The mean squared over the variance.}
  builder: amounts_builder.py
  reference: amounts_reference.py
  example:
    source: Invented costs
    inputs: {formula: cost ~ size}
    data:
      size: [1, 2, 3, 4, 5, 6, 7, 8]
      cost: [2.9, 2.6, 4.8, 4.1, 7.7, 6.9, 12.4, 10.8]
    priors: {Intercept: "Normal(1, 1)", size: "Normal(0, 0.2)", shape: "LogNormal(2, 0.7)"}
