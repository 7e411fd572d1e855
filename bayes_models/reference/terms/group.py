"""Group effects: an sd for each column, and an LKJ prior on their correlation matrix.

Lewandowski, Kurowicka and Joe (2009), Generating random correlation matrices based on vines and
extended onion method, J. Multivariate Anal. 100.
"""

from collections.abc import Mapping

import numpy as np
import scipy

from bayes_models.formula.terms.group import GroupTerm
from bayes_models.inputs.rows import Array
from bayes_models.parameters import Values
from bayes_models.priors import Prior
from bayes_models.reference.terms.base import TermReference


class Reference(TermReference[GroupTerm]):
    def sds(self, values: Values) -> Array:
        return np.stack([values[name] for name in self.term.sds], axis=-1)

    def correlation(self, values: Values) -> Array:
        matrix = super().correlation(values).copy()
        for (i, j), name in self.term.correlations.items():
            matrix[:, i, j] = matrix[:, j, i] = values[name]
        return matrix

    def log_correlation_prior(self, values: Values, priors: Mapping[str, Prior]) -> Array | float:
        """The LKJ density is ``det ** (eta - 1)``."""
        if not self.term.correlations:
            return 0.0
        log_determinant = np.linalg.slogdet(self.correlation(values)).logabsdet
        return (priors[self.term.correlation_prior]["eta"] - 1) * log_determinant

    def draw_correlations(
        self, priors: Mapping[str, Prior], size: int, rng: np.random.Generator
    ) -> Values:
        """The correlations of a Wishart matrix with ``K - 1 + 2 eta`` degrees of freedom."""
        if not self.term.correlations:
            return {}
        k = len(self.term.sds)
        freedom = k - 1 + 2 * priors[self.term.correlation_prior]["eta"]
        drawn = scipy.stats.wishart.rvs(freedom, np.eye(k), size, rng).reshape(size, k, k)
        return {
            name: drawn[:, i, j] / np.sqrt(drawn[:, i, i] * drawn[:, j, j])
            for (i, j), name in self.term.correlations.items()
        }

    def centred(self, values: Values) -> tuple[Values, Array | float]:
        """Moving the intercept keeps the volume of the effects and of their covariance matrix.

        The map from K sds and their correlations to a covariance matrix has the Jacobian
        ``2 ** K * prod(sds) ** K``, and only the intercept's sd differs between the two sides.
        """
        if self.term.prior_at is None:
            return values, 0.0
        moved, sd = self._with_intercept_at(self.term.prior_at, values), self.term.sds[0]
        return moved, len(self.term.sds) * np.log(values[sd] / moved[sd])

    def reported(self, values: Values) -> Values:
        if self.term.prior_at is None:
            return values
        return self._with_intercept_at(-self.term.prior_at, values)

    def _with_intercept_at(self, at: Array, values: Values) -> Values:
        """The parameters of the effects ``(b[0] + at @ b, b[1], ...)``."""
        term, moved = self.term, dict(values)
        weights = np.concatenate([[1.0], at[1:]])
        # The new intercept's sd is the length of a row of the covariance's square root. Adding up
        # covariances would square the cancellation when ``at`` is large, as a year is.
        variances, axes = self._principal_axes(values)
        root = axes * np.sqrt(np.maximum(variances, 0))[:, None]
        intercept = np.einsum("pi,pij->pj", weights * self.sds(values), root)
        sd = moved[term.sds[0]] = np.linalg.norm(intercept, axis=1)
        for (i, j), name in term.correlations.items():
            if i == 0:
                moved[name] = (intercept * root[:, j]).sum(axis=1) / sd
        if term.effects[0] in values:
            moved[term.effects[0]] = weights @ self.effects(values)
        return moved
