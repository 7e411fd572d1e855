"""A question put to a model: its checked rows, its parameters and their priors."""

from bayes_models.problem.problem import Problem

__all__ = ["Problem"]
