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
