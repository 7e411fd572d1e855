"""The posterior of a regression with terms, which has too many parameters to integrate.

Its parameters are split as in lme4 and INLA. The *latent* vector ``x`` holds the coefficients and
the effects, whose posterior given the rest is close to normal. The *hyperparameters* ``h`` are the
rest: sds, correlations and the family's parameters, in unconstrained coordinates.

- ``posterior``: the log density of (h, x), and its gradient, with ``blocks`` for the terms.
- ``laplace``: the normal approximation to x given h, with ``block_inverse`` for its algebra.
- ``modes``: a search for other modes.
- ``gaussian``: the exact posterior, where the outcome is normal and the terms are small.
"""
