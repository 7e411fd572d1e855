"""All that the sampler knows of a model."""

from typing import Protocol

import numpy as np

from bayes_models.compile.routine import Routine
from bayes_models.inputs.rows import Array
from bayes_models.parameters import Values
from bayes_models.problem import Problem


class Target(Protocol):
    """A log density of an unconstrained vector ``u``, and the map from ``u`` to the parameters.

    The first ``shared`` coordinates may be correlated in any way. The others, if there are any,
    are latent: in standard errors from their mean given the shared ones, and so nearly standard
    normal already. (This is a matter of coordinates. A `Parameter`'s role is one of priors.)
    """

    problem: Problem
    dimension: int
    shared: int
    #: The shared coordinates that are a regression's coefficients.
    coefficients: set[int]
    #: From u to the log density, the Jacobian included, and then its gradient.
    density: Routine
    #: From u to a flat vector in the target's own order, which only its methods read.
    outputs: Routine

    def parameters(self, outputs: Array) -> Values:
        """Every parameter but a recovered one, from `outputs` along the last axis."""

    def log_jacobian(self, outputs: Array) -> Array:
        """What `density` has beyond the log prior and log likelihood, up to a constant."""

    def unconstrained(self, outputs: Array) -> Values:
        """The log or logit of bounded parameters, exact also where those round to 0 or 1."""

    def bijective_parameters(self, outputs: Array) -> Array | None:
        """The parameters' elements that ``u`` maps onto, one for each coordinate, if any do.

        The first ``shared`` depend on the shared coordinates alone. Each of the others depends on
        no earlier latent coordinate, and on no other one in its set of `independent_latents`.
        """

    def independent_latents(self) -> list[Array]:
        """The latent coordinates, split into sets that can be moved together.

        With no sets, their Jacobian is dense, as that of the shared coordinates is.
        """

    def first_guesses(self) -> list[Values]:
        """Values of some parameters near each place where the data suggest a mode."""

    def rough_scales(self) -> Array:
        """For each shared coordinate, the size of a large change."""

    def point_for(self, point: Array, guess: Values) -> Array:
        """The point, moved so that these parameters come as near to these values as they can."""

    def recentre(self, point: Array) -> None:
        """Refit the latent coordinates to this point. `density` and `outputs` are replaced."""

    def recovered(self, draws: Values, rng: np.random.Generator) -> Values:
        """Draws of any parameter that the density has summed out."""


def log_density(target: Target, points: Array) -> tuple[Array, Array]:
    """The log density at each row, -inf where it is not finite, and the gradient."""
    found = target.density(points)
    return np.where(np.isfinite(found[:, 0]), found[:, 0], -np.inf), found[:, 1:]


def with_derived(problem: Problem, values: Values) -> dict[str, Array]:
    """The values with sigma beside sigma2, or the other way round."""
    derived = [each for each in problem.parameters.values() if each.source in values]
    return {**values, **{p.name: values[str(p.source)] ** p.power for p in derived}}
