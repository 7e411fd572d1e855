"""The normal approximation N(mu, Sigma) to the latent vector, at thousands of draws of h."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.cluster.vq import kmeans, vq

from bayes_models.inputs.rows import Array
from bayes_models.reference.multilevel.blocks import covariance_root, inverse, times
from bayes_models.reference.multilevel.laplace import Normal, Quadratic

#: The most latents for which a dense inverse at every draw is worth its cost. It is worth more
#: with a smooth, whose columns overlap so that an average level says little about them.
_MOST_DENSE, _MOST_DENSE_WITH_SMOOTH = 30, 250
#: And for which it is quicker than a sparse factor at each anchor.
_MOST_DENSE_AT_ANCHORS = 300
_CELLS = 100_000


class Moments(NamedTuple):
    """The first axis of each runs over the draws."""

    mean: Array
    #: Sigma times the vectors that were given, and shaped like them.
    products: Array
    #: For each block, Sigma's parts as (draw, set, level, column, column).
    covariances: list[Array]
    coefficient_variances: Array


def approximation_for(quadratic: Quadratic, all_h: Array) -> Callable[[Array, Array], Moments]:
    """A function of h and of vectors shaped (draw, vector, latent), for draws like ``all_h``."""
    posterior = quadratic.posterior
    has_smooth = any(block.reference.term.is_smooth for block in posterior.blocks)
    if posterior.size <= (_MOST_DENSE_WITH_SMOOTH if has_smooth else _MOST_DENSE):
        return _AtEachDraw(quadratic)
    return _FromAnchors(quadratic, all_h)


class _AtEachDraw:
    """Inverts the precision at every draw."""

    def __init__(self, quadratic: Quadratic) -> None:
        self.posterior, self.quadratic = quadratic.posterior, quadratic
        self.information = quadratic.information.toarray()
        places = [block.places for block in self.posterior.blocks]
        self.entries = [(slice(None), each[..., None], each[..., None, :]) for each in places]

    def __call__(self, h: Array, vectors: Array) -> Moments:
        precisions, step = self.posterior.precisions(h), _CELLS // self.information.size + 1
        chunks = (slice(start, start + step) for start in range(0, len(h), step))
        found = []
        for some in chunks:
            mean, covariance = self.normals([each[some] for each in precisions])
            found.append([mean, vectors[some] @ covariance, *self.parts(covariance)])
        mean, products, *covariances, variances = map(np.concatenate, zip(*found, strict=True))
        return Moments(mean, products, covariances, variances)

    def normals(self, precisions: list[Array]) -> tuple[Array, Array]:
        """mu and Sigma, for these prior precisions of the blocks."""
        centre, diagonal = self.quadratic.centre, np.arange(self.posterior.size)
        matrix = np.zeros((len(precisions[0]), *self.information.shape))
        for entries, precision in zip(self.entries, precisions, strict=True):
            matrix[entries] = precision[:, :, None]
        gradient = self.quadratic.gradient - matrix @ centre
        matrix += self.information
        # It is inverted with ones on its diagonal, and a little more against rounding.
        scale = (matrix[:, diagonal, diagonal] + 1e-200) ** -0.5
        scales = scale[:, None] * scale[..., None]
        matrix *= scales
        matrix[:, diagonal, diagonal] = 1 + 1e-13
        covariance = np.linalg.inv(matrix) * scales
        return centre + (gradient[:, None] @ covariance)[:, 0], covariance

    def parts(self, covariance: Array) -> list[Array]:
        """Sigma's parts for each block, and then the coefficients' variances."""
        variances = np.linalg.diagonal(covariance)[:, self.posterior.first_coefficient :]
        return [*(covariance[each] for each in self.entries), variances.copy()]


class _FromAnchors:
    """Factorises the precision at a few values of h. Each draw takes the nearest.

    That one is rescaled, term by term, as an average level's would be. Without this, the identities
    would have no finite variance where an sd can be near zero.
    """

    def __init__(self, quadratic: Quadratic, all_h: Array) -> None:
        self.posterior = posterior = quadratic.posterior
        self.level_information = quadratic.level_information
        count = 16 if posterior.size <= 1000 else 3
        self.centres, _ = kmeans(all_h[:, posterior.of_terms], count, iter=1, thresh=1e-3, rng=0)
        anchors = np.tile(all_h.mean(axis=0), (len(self.centres), 1))
        anchors[:, posterior.of_terms] = self.centres
        self.roots = self._level_roots(anchors)
        #: For each anchor, the function that multiplies columns by its Sigma.
        self.multiply: list[Callable[[Array], Array]]
        if posterior.size <= _MOST_DENSE_AT_ANCHORS:
            dense = _AtEachDraw(quadratic)
            self.means, covariances = dense.normals(posterior.precisions(anchors))
            self.multiply, self.parts = [each.dot for each in covariances], dense.parts(covariances)
        else:
            normals = [Normal(quadratic, each) for each in anchors]
            self.means = np.array([each.mean for each in normals])
            self.multiply = [each.covariance.times for each in normals]
            self.parts = list(map(np.array, zip(*(n.variances() for n in normals), strict=True)))

    def _level_roots(self, h: Array) -> list[Array]:
        """For each block, a root of an average level's covariance given all else."""
        pairs = zip(self.level_information, self.posterior.precisions(h), strict=True)
        return [covariance_root(data + prior) for data, prior in pairs]

    def _by_block(self, x: Array, matrices: list[Array]) -> Array:
        pairs = zip(self.posterior.blocks, matrices, strict=True)
        parts = [block.flat(times(block.sets(x), matrix)) for block, matrix in pairs]
        return np.hstack([*parts, x[:, self.posterior.first_coefficient :]])

    def __call__(self, h: Array, vectors: Array) -> Moments:
        nearest, _ = vq(h[:, self.posterior.of_terms], self.centres)
        ratios, shrinkage = [], []
        for root, at_anchors in zip(self._level_roots(h), self.roots, strict=True):
            undo = inverse(at_anchors)[nearest]
            ratios.append(times(root, undo))
            # A level's mean is its covariance times a vector that only the data set.
            shrinkage.append(times(times(undo.mT, undo), times(root, root.mT)))
        mean = self._by_block(self.means[nearest], shrinkage)

        def product(vector: Array) -> Array:
            found = self._by_block(vector, ratios)
            for i in np.unique(nearest):
                found[nearest == i] = self.multiply[i](found[nearest == i].T).T
            return self._by_block(found, [each.mT for each in ratios])

        products = np.stack([product(each) for each in vectors.swapaxes(0, 1)], axis=1)
        *of_blocks, of_coefficients = (each[nearest] for each in self.parts)
        covariances = [
            np.einsum("psia,pslab,psjb->pslij", ratio, each, ratio, optimize=ratio.shape[-1] > 1)
            for ratio, each in zip(ratios, of_blocks, strict=True)
        ]
        return Moments(mean, products, covariances, of_coefficients)
