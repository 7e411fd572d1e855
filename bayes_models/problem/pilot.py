"""A quick estimate of a regression's coefficients, which only sets the width of default priors.

It is a quasi-likelihood fit by iteratively reweighted least squares (McCullagh and Nelder 1989,
Generalized Linear Models, chapters 2 and 9). That needs the link alone, so it serves every family.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, ndtri

from bayes_models.inputs.rows import Array
from bayes_models.registry.spec import BINARY_LINKS

_BLOCK = 8192
_MOST_STEPS, _SHAPE_STEPS = 60, 6
#: A faint prior precision, relative to the default prior's, for columns that repeat one another.
_RIDGE = 1e-10


@dataclass(frozen=True)
class Response:
    """Successes out of trials, events in an exposure, or measurements each of size 1.

    A row that counts several times has that many times its amount and its size. The pilot fit
    takes every link of a probability as the logit, whose coefficients are the largest.
    """

    link: str
    amounts: Array
    sizes: Array
    #: Whether the predictor is the median of measurements, and not their mean.
    by_median: bool = False
    #: The known part of each row's predictor.
    offset: Array | float = 0.0
    #: Under the log link, the predictor is this times the log rate: see `of_times`.
    stretch: float = 1.0
    #: The mean square of measurements' known standard errors.
    known_variance: float = 0.0

    @classmethod
    def of_times(cls, times: Array, events: Array, weights: Array) -> Response:
        """For a predictor of the log time. A Weibull time to the power of its shape is exponential.

        The shape is that of all the times together, and at most 1. Its inverse is then about the
        spread of the log times, also where most of them are censored.
        """
        shape, used = 1.0, times * weights > 0
        if (weights * events)[used].any():
            logs, weights = np.log(times[used] / times[used].max()), weights[used]
            of_events = np.average(logs, weights=weights * events[used])
            for _ in range(_SHAPE_STEPS):
                # At the maximum likelihood 1 / shape is this gap. The square root damps the steps.
                gap = np.average(logs, weights=weights * np.exp(shape * logs)) - of_events
                shape = np.sqrt(shape / max(gap, 1.0))
        return cls("log", events, times**shape, stretch=-1 / shape)

    @property
    def _measurements(self) -> Array:
        """Under an identity link, what is left to explain in each row."""
        return self.amounts / np.where(self.sizes > 0, self.sizes, 1) - self.offset

    def _average(self, values: Array | float) -> float:
        return float(np.sum(self.sizes * values) / (self.sizes.sum() or 1.0))

    @property
    def baseline(self) -> float:
        """The overall level on the link's scale. Half an event keeps it finite."""
        if self.link == "identity":
            y = self._measurements
            return _median(y, self.sizes) if self.by_median else self._average(y)
        events = self.amounts.sum() + 0.5
        if self.link not in BINARY_LINKS:
            top = np.max(offset := self.offset / self.stretch)
            exposure = np.sum(self.sizes * np.exp(offset - top))
            return self.stretch * float(np.log(events / (exposure or 1.0)) - top)
        level = np.log(events / (self.sizes.sum() - events + 1))
        if self.link == "probit":
            level = ndtri(expit(level))
        elif self.link == "cloglog":
            level = np.log(np.logaddexp(0, level))
        return float(level) - self._average(self.offset)

    @property
    def unit(self) -> float:
        """A change on the link's scale that counts as large."""
        if self.link != "identity":
            return abs(self.stretch)
        y = self._measurements
        if not (np.ptp(y[self.sizes > 0]) or self.known_variance):
            return abs(self.baseline) or 1.0
        # A few estimates may agree by chance far better than their errors allow.
        return float(np.sqrt(max(self._average((y - self._average(y)) ** 2), self.known_variance)))

    def at(self, eta: Array) -> tuple[float, Array, Array]:
        """The log quasi-likelihood, and each row's score and information about its ``eta``."""
        if self.link == "identity":
            residuals = self._measurements - eta
            scores = self.sizes * residuals
            return float(-scores @ residuals / 2), scores, self.sizes
        eta = (eta + self.offset) / self.stretch
        if self.link == "log":
            expected = self.sizes * np.exp(eta)
            height = float(self.amounts @ eta - expected.sum())
            return height, (self.amounts - expected) / self.stretch, expected / self.stretch**2
        odds = np.exp(-np.abs(eta))  # of the less likely result
        chance = np.where(eta > 0, 1, odds) / (1 + odds)
        height = self.amounts @ eta - self.sizes @ (np.maximum(eta, 0) + np.log1p(odds))
        return (
            float(height),
            self.amounts - self.sizes * chance,
            self.sizes * odds / (1 + odds) ** 2,
        )


def _median(values: Array, weights: Array) -> float:
    """As of the values repeated: midway between the lower and the upper median."""
    lower, upper = (
        sign * np.quantile(sign * values, 0.5, method="inverted_cdf", weights=weights)
        for sign in (1, -1)
    )
    return float(lower + upper) / 2


def pilot_fit(
    response: Response, matrix: Array, means: Array, start: Array, scales: Array
) -> tuple[Array, Array]:
    """Rough estimates and standard errors for the columns ``matrix - means``.

    ``scales`` says roughly how large each coefficient may be.
    """

    def at(coefficients: Array) -> tuple[float, Array, Array]:
        with np.errstate(over="ignore", invalid="ignore"):
            return response.at(matrix @ coefficients - means @ coefficients)

    estimates = start
    height, scores, weights = at(estimates)
    for _ in range(_MOST_STEPS):
        gradient, covariance = _newton_terms(matrix, means, scales, scores, weights, response.unit)
        step, errors = covariance @ gradient, np.sqrt(np.diag(covariance))
        if response.link == "identity":  # one step solves least squares
            estimates, freedom = estimates + step, response.sizes.sum() - len(step)
            variance = -2 * at(estimates)[0] / freedom if freedom > 0 else np.inf
            return estimates, errors * np.sqrt(variance)
        distance = np.maximum(np.abs(estimates - start), errors / 2)
        if (np.abs(step) <= 0.02 * distance).all():
            return estimates + step, errors
        for _ in range(_MOST_STEPS):
            if (tried := at(estimates + step))[0] >= height:
                break
            step = step / 2
        else:
            break
        estimates, (height, scores, weights) = estimates + step, tried
    return estimates, errors


def _newton_terms(
    matrix: Array, means: Array, scales: Array, scores: Array, weights: Array, unit: float
) -> tuple[Array, Array]:
    """The gradient, and the inverse of the information."""
    gradient, information = np.zeros(len(means)), np.zeros((len(means), len(means)))
    for first in range(0, len(matrix), _BLOCK):
        rows = slice(first, first + _BLOCK)
        block = matrix[rows] - means
        gradient += scores[rows] @ block
        block *= np.sqrt(weights[rows, None])
        information += block.T @ block
    scaling = np.outer(scales, scales) / unit**2
    values, vectors = np.linalg.eigh(information * scaling)
    values = np.maximum(values, 1e-15 * values[-1]) + _RIDGE
    return gradient, (vectors / values) @ vectors.T * scaling
