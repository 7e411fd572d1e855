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

from bayes_models.inputs.rows import Array
from bayes_models.reference.multilevel.blocks import Block, times
from bayes_models.reference.multilevel.laplace import Quadratic
from bayes_models.reference.multilevel.posterior import MultilevelPosterior
from bayes_models.validation.approximations import approximation_for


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
        quadratic = Quadratic.around(posterior, h, x, self.scales)
        self.approximation = approximation_for(quadratic, all_h)
        self.centre, self.cross_derivatives = h.mean(axis=0), self._cross_derivatives(h, x)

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

    def at(self, h: Array, x: Array) -> Identities:
        """The identities at these draws."""
        posterior = self.posterior
        likelihood = posterior.likelihood_scores(h, x, self.scales)
        stretches = posterior.stretches(h)
        prior = posterior.prior_scores(h, x, self.scales, stretches)
        hyper_scores, score = likelihood[0] + prior[0], likelihood[1] + prior[1]
        vectors = [score]
        if len(self.cross_derivatives):
            # The mean of x follows the family's own parameters too, such as cutpoints.
            vectors.append((h - self.centre)[:, ~posterior.of_terms] @ self.cross_derivatives)
        mean, products, covariances, of_coefficients = self.approximation(h, np.stack(vectors, 1))
        mean, product = mean + products[:, 1:].sum(axis=1), products[:, 0]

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
        # All are linear in N, in ``stretches``. ``factors`` holds what multiplies its entries.
        by_field = np.zeros((4, *h.shape))
        control_variates = [product @ self.cross_derivatives.T]
        precisions = posterior.precisions(h)
        for i, block in enumerate(posterior.blocks):
            u, mu, g, sigma_g = (block.sets(each) for each in (x, mean, score, product))
            with_u = times(g.mT, u) + block.shape[0] * np.eye(block.width)
            with_mu = times(g.mT, mu)
            shrunk = [times(sigma_g.mT, u) + covariances[i].sum(axis=2), times(mu.mT, sigma_g)]
            factors = np.array([with_u, with_mu, *(times(precisions[i], each) for each in shrunk)])
            own = posterior.of_block[i]
            by_field[..., own] += np.einsum("kpsij,fpsij->fpk", stretches[i], factors)
            # A change in the family's scale stretches x about its mean.
            control_variates.append(np.einsum("psii->p", with_u - with_mu))
        control_variates += list(by_field[:, :, posterior.of_terms])

        variances = [Block.flat(np.linalg.diagonal(each)) for each in covariances]
        sd = np.sqrt(np.hstack([*variances, of_coefficients]))
        location, standardised = -product / sd, (x - mean) / sd
        # The field is a column of Sigma times a bounded function of its own latent.
        bounded = np.tanh(standardised / 2)
        spread = 2 * bounded * location - (1 - bounded**2)
        return Identities(
            hyper_scores, np.column_stack(control_variates), location, spread, standardised, sd
        )
