"""Priors as plain names and numbers. Each side of the package translates them itself."""

from bayes_models.priors.families import make_prior
from bayes_models.priors.parsing import as_prior
from bayes_models.priors.prior import Prior

__all__ = ["Prior", "as_prior", "make_prior"]
