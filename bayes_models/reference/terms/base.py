"""What all terms share: the effects of each level are multivariate normal, with mean zero.

A term whose columns are independent only has to give `TermReference.sds`.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from bayes_models.formula.terms.base import Term
from bayes_models.inputs.rows import Array
from bayes_models.parameters import Values
from bayes_models.priors import Prior


@dataclass(frozen=True)
class TermReference[T: Term](ABC):
    """The prior of one term's effects. Every array starts with an axis of points."""

    term: T

    @abstractmethod
    def sds(self, values: Values) -> Array:
        """The prior sd of each column's effects, as (point, column)."""

    def correlation(self, values: Values) -> Array:
        """The prior correlations between the columns' effects, as (point, column, column)."""
        points, columns = self.sds(values).shape
        return np.broadcast_to(np.eye(columns), (points, columns, columns))

    def log_correlation_prior(self, values: Values, priors: Mapping[str, Prior]) -> Array | float:
        """The log prior density of those correlations, up to a constant."""
        return 0.0

    def draw_correlations(
        self, priors: Mapping[str, Prior], size: int, rng: np.random.Generator
    ) -> Values:
        """Draws from that prior."""
        return {}

    def centred(self, values: Values) -> tuple[Values, Array | float]:
        """The values as the priors see them (`Term.prior_at`), and the log Jacobian of the map."""
        return values, 0.0

    def reported(self, values: Values) -> Values:
        """The way back from `centred`."""
        return values

    def effects(self, values: Values) -> Array:
        """As (point, column, level)."""
        return np.stack([values[name] for name in self.term.effects], axis=1)

    def precision(self, values: Values) -> Array:
        """The inverse of the prior covariance of one level's effects."""
        sds = self.sds(values)
        if not self.term.correlations:
            return np.eye(sds.shape[1]) / np.square(sds)[:, None]
        variances, axes = self._principal_axes(values)
        inverse = (axes / variances[:, None]) @ axes.mT
        return inverse / sds[:, :, None] / sds[:, None]

    def log_effects_prior(self, values: Values) -> Array:
        """The log density of all the levels' effects given their sds and correlations."""
        sds = self.sds(values)
        variances, rotated = np.ones_like(sds), self.effects(values) / sds[..., None]
        if self.term.correlations:
            variances, axes = self._principal_axes(values)
            rotated = axes.mT @ rotated
        squares = (np.square(rotated).sum(axis=2) / variances).sum(axis=1)
        log_determinant = np.log(variances).sum(axis=1) + 2 * np.log(sds).sum(axis=1)
        return -(squares + rotated.shape[2] * log_determinant) / 2

    def effects_from(self, values: Values, normals: Array) -> Values:
        """Effects for new levels, from standard normals shaped (point, column, level)."""
        if self.term.correlations:
            variances, axes = self._principal_axes(values)
            normals = (axes * np.sqrt(np.maximum(variances, 0))[:, None]) @ normals
        effects = self.sds(values)[..., None] * normals
        return dict(zip(self.term.effects, effects.swapaxes(0, 1), strict=True))

    def _principal_axes(self, values: Values) -> tuple[Array, Array]:
        """Of the correlation matrix. Unlike a Cholesky factor, they exist for a singular one."""
        return np.linalg.eigh(np.nan_to_num(self.correlation(values)))
