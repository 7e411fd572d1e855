"""A normal approximation to the latent vector x given the hyperparameters h.

The likelihood is replaced by a quadratic in x, and the effects' prior is normal already. See Rue,
Martino and Chopin (2009), Approximate Bayesian inference for latent Gaussian models by using
integrated nested Laplace approximations, JRSS B 71, section 2.2.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from bayes_models.inputs.rows import Array
from bayes_models.reference.multilevel.block_inverse import (
    BlockInverse,
    block_diagonal,
    diagonal_blocks,
)
from bayes_models.reference.multilevel.posterior import MultilevelPosterior, Scales


@dataclass(frozen=True)
class Quadratic:
    """Stands for the log likelihood plus the coefficients' log prior, as a function of x."""

    posterior: MultilevelPosterior
    centre: Array
    gradient: Array
    #: Minus the Hessian.
    information: sparse.csr_array

    @classmethod
    def around(
        cls,
        posterior: MultilevelPosterior,
        h: Array,
        x: Array,
        scales: Scales,
        *,
        climbing: bool = False,
    ) -> Self:
        """With the derivatives averaged over these points.

        A heavy-tailed likelihood curves upwards at an outlier, which then counts for nothing. For
        ``climbing`` it counts by the size of its curvature, as in reweighted least squares.
        """
        gradient = posterior.likelihood_scores(h, x, scales)[1].mean(axis=0)
        of_prior, prior_information = posterior.coefficient_priors(h, x, scales)
        first = posterior.first_coefficient
        gradient[first:] += of_prior.mean(axis=0)
        information = sparse.block_diag([sparse.csr_array((first, first)), prior_information])
        sizes, axes = np.linalg.eigh(np.nan_to_num(posterior.row_curvatures(h, x, scales)))
        roots = axes * np.sqrt(np.abs(sizes) if climbing else np.maximum(sizes, 0))[:, None]
        matrices = [posterior.matrices[name] / scale for name, scale in scales.predictors.items()]
        for axis in roots.T:
            parts = [m.multiply(w[:, None]) for m, w in zip(matrices, axis, strict=True)]
            rows = sum(parts[1:], parts[0])
            information = information + rows.T @ rows
        return cls(posterior, x.mean(axis=0), gradient, sparse.csr_array(information))

    @cached_property
    def level_information(self) -> list[Array]:
        """For each block, what the data say about an average level, as (set, column, column)."""
        blocks = self.posterior.blocks
        return [diagonal_blocks(self.information, b.places).mean(axis=1) for b in blocks]


class Normal:
    """The approximation at one value of h."""

    def __init__(self, quadratic: Quadratic, h: Array) -> None:
        self.posterior = posterior = quadratic.posterior
        pairs = zip(posterior.blocks, posterior.precisions(h[None]), strict=True)
        parts = [block_diagonal(np.tile(each[0], (block.shape[0], 1, 1))) for block, each in pairs]
        prior = sparse.block_diag(parts, format="csr")
        prior.resize(posterior.size, posterior.size)
        precision = quadratic.information + prior
        # A little more on the diagonal keeps it positive definite through rounding.
        precision = precision + sparse.diags_array(1e-13 * precision.diagonal() + 1e-200)
        shapes = [block.shape for block in posterior.blocks]
        self.covariance = BlockInverse(sparse.csr_array(precision), shapes)
        centre = quadratic.centre
        self.mean = centre + self.covariance.times(quadratic.gradient - prior @ centre)

    def variances(self) -> list[Array]:
        """Each block's covariances as (set, level, column, column); the coefficients' variances."""
        root, of_blocks = self.covariance.root(), []
        for block in self.posterior.blocks:
            rows = [root[places.ravel()] for places in np.moveaxis(block.places, -1, 0)]
            products = np.array([[a.multiply(b).sum(axis=1) for a in rows] for b in rows])
            of_blocks.append(products.T.reshape(*block.places.shape, block.width))
        return [*of_blocks, root[self.posterior.first_coefficient :].power(2).sum(axis=1)]
