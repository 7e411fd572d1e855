"""Functions of a draw whose posterior mean is exactly zero, for a regression with terms.

Stein's identity is integration by parts: for a smooth vector field ``v``,

    E[ v . score + div v ] = 0,

where the score is the gradient of the reference's log posterior. It holds for any field, so a poor
choice can weaken a test but cannot cause a false alarm. The fields here come from a normal
approximation N(mu, Sigma) to the latent vector x given the hyperparameters h, because for a normal
posterior they are the best ones: ``-Sigma @ score`` is then just ``x - mu``.

Gorham and Mackey (2015), Measuring sample quality with Stein's method, NeurIPS 28. Mira, Solgi and
Imparato (2013), Zero variance Markov chain Monte Carlo for Bayesian estimators, Statistics and
Computing 23.
"""

from typing import NamedTuple

import numpy as np
from scipy.cluster.vq import kmeans, vq

from bayes_models.inputs.rows import Array
from bayes_models.reference.multilevel.laplace import Normal, Quadratic
from bayes_models.reference.multilevel.posterior import MultilevelPosterior, slopes_of


class Identities(NamedTuple):
    """Their values at some draws. The first axis of each runs over the draws."""

    #: The score of each hyperparameter, with x held fixed.
    hyper_scores: Array
    #: These have mean zero given h. They account for the part of those scores that is due to x.
    control_variates: Array
    #: For each latent, ``-Sigma @ score`` in sds: about how far above its mean it is, given h.
    location: Array
    #: Likewise, this grows with the square of that distance.
    spread: Array
    #: No identities themselves: ``(x - mu) / sd``, and the sd, by the approximation.
    standardised: Array
    sd: Array


class Fields:
    """The vector fields, tuned on pilot draws. Test them on other draws, or they are biased."""

    def __init__(self, posterior: MultilevelPosterior, h: Array, x: Array, all_h: Array) -> None:
        """``h`` and ``x`` are a few draws; ``all_h`` is many, to show where h goes."""
        self.posterior, self.scales = posterior, posterior.scales(h, x)
        self.quadratic = Quadratic.around(posterior, h, x, self.scales)
        # Factorising at every draw would be too slow, so each draw takes the nearest of a few.
        count = min(16 if posterior.size <= 1000 else 3, len(h))
        self.anchors = np.tile(all_h.mean(axis=0), (count, 1))
        centres, _ = kmeans(all_h[:, posterior.of_terms], count, iter=1, thresh=1e-3, rng=0)
        self.anchors = self.anchors[: len(centres)]
        self.anchors[:, posterior.of_terms] = centres
        self.normals = [Normal(self.quadratic, each) for each in self.anchors]
        self.cross_derivatives = self._cross_derivatives(h, x)

    def _cross_derivatives(self, h: Array, x: Array) -> Array:
        """How the likelihood's score of x changes with each hyperparameter that it depends on.

        They are averaged over the same draws as the information is, so that the two cancel.
        """
        posterior, found = self.posterior, []
        for step in np.diag(self.scales.hyper / 4)[~posterior.of_terms]:
            up, down = (
                posterior.likelihood_scores(h + s, x, self.scales)[1] for s in (step, -step)
            )
            found.append((up - down).mean(axis=0) / (2 * step.sum()))
        return np.reshape(found, (-1, x.shape[1]))

    def _level_roots(self, h: Array) -> list[Array]:
        """For each block, a root of an average level's covariance given all else."""
        pairs = zip(self.quadratic.level_information, self.posterior.precisions(h), strict=True)
        return [_root(data + prior) for data, prior in pairs]

    def _approximation(self, h: Array, score: Array) -> tuple[Array, Array, list[Array], Array]:
        """mu, Sigma @ score, and `Normal.variances`, at each draw.

        The nearest anchor's are rescaled, term by term, as an average level's would be. Without
        that, the identities would have no finite variance where an sd can be near zero.
        """
        posterior, varying = self.posterior, self.posterior.of_terms
        nearest, _ = vq(h[:, varying], self.anchors[:, varying])
        roots, at_anchors = self._level_roots(h), self._level_roots(self.anchors)
        at_anchors = [each[nearest] for each in at_anchors]
        ratios = [a @ np.linalg.inv(b) for a, b in zip(roots, at_anchors, strict=True)]

        def by_block(x: Array, matrices: list[Array]) -> Array:
            parts = [b.of(x) @ m for b, m in zip(posterior.blocks, matrices, strict=True)]
            flat = [part.reshape(len(x), -1) for part in parts]
            return np.hstack([*flat, x[:, posterior.first_coefficient :]])

        product = by_block(score, ratios)
        for i in np.unique(nearest):
            product[nearest == i] = self.normals[i].covariance.times(product[nearest == i].T).T
        product = by_block(product, [each.mT for each in ratios])
        # A level's mean is its covariance times a vector that only the data set.
        shrinkage = [
            np.linalg.solve(b @ b.mT, a @ a.mT) for a, b in zip(roots, at_anchors, strict=True)
        ]
        mean = by_block(np.array([each.mean for each in self.normals])[nearest], shrinkage)
        of_blocks, of_coefficients = zip(*(each.variances for each in self.normals), strict=True)
        covariances = [
            np.einsum("pia,plab,pjb->plij", ratio, np.array(each)[nearest], ratio, optimize=True)
            for ratio, each in zip(ratios, zip(*of_blocks, strict=True), strict=True)
        ]
        return mean, product, covariances, np.array(of_coefficients)[nearest]

    def at(self, h: Array, x: Array) -> Identities:
        """The identities at these draws."""
        posterior = self.posterior
        likelihood = posterior.likelihood_scores(h, x, self.scales)
        prior = posterior.prior_scores(h, x, self.scales)
        hyper_scores, score = likelihood[0] + prior[0], likelihood[1] + prior[1]
        mean, product, covariances, of_coefficients = self._approximation(h, score)

        # When h moves, x must move with it to stay typical. The non-centred move is N u, for the
        # effects u and N = dL inv(L), where L is the Cholesky factor of their prior covariance. For
        # a normal posterior the best move is Sigma (P N u + N' P mu), with P the prior precision.
        # Each part is a control variate of its own, and a regression later finds their weights. A
        # field v gives the control variate g'v + div v, for the score g:
        #     field            g'v                  div v
        #     N u              g' N u               levels * trace(N)
        #     N mu             g' N mu              0
        #     Sigma P N u      (Sigma g)' P N u     trace(Sigma P N)
        #     Sigma N' P mu    (Sigma g)' N' P mu   0
        # All are linear in N, which is ``move``. ``factors`` holds what multiplies its entries.
        by_field = np.zeros((4, *h.shape))
        control_variates = [product @ self.cross_derivatives.T]
        precisions = posterior.precisions(h)
        root_slopes = slopes_of(lambda moved: list(map(_root, posterior.precisions(moved))), h)
        each_block = zip(posterior.blocks, covariances, precisions, root_slopes, strict=True)
        for block, covariance, precision, slopes in each_block:
            u, mu, g, sigma_g = (block.of(each) for each in (x, mean, score, product))
            levels, columns = block.shape
            move = slopes @ np.linalg.inv(_root(precision))[:, None]
            with_u, with_mu = g.mT @ u + levels * np.eye(columns), g.mT @ mu
            shrunk = [sigma_g.mT @ u + covariance.sum(axis=1), mu.mT @ sigma_g]
            factors = [with_u, with_mu, *(precision @ each for each in shrunk)]
            by_field += np.einsum("pkij,fpij->fpk", move, np.array(factors))
            # A change in the family's scale stretches x about its mean.
            control_variates.append(np.linalg.trace(with_u - with_mu))
        control_variates += list(by_field[:, :, posterior.of_terms])

        variances = [np.linalg.diagonal(each).reshape(len(x), -1) for each in covariances]
        sd = np.sqrt(np.hstack([*variances, of_coefficients]))
        location, standardised = -product / sd, (x - mean) / sd
        # The field is a column of Sigma times a bounded function of its own latent.
        bounded = np.tanh(standardised / 2)
        spread = 2 * bounded * location - (1 - bounded**2)
        return Identities(
            hyper_scores, np.column_stack(control_variates), location, spread, standardised, sd
        )


def _root(precision: Array) -> Array:
    """The lower Cholesky factor of a precision's inverse."""
    flipped = np.linalg.cholesky(precision[:, ::-1, ::-1])
    return np.linalg.inv(flipped).mT[:, ::-1, ::-1]
