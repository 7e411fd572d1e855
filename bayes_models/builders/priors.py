"""Priors in PyMC, and the changes of variables from the real line to their supports."""

from collections.abc import Mapping, Sequence

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions import transforms
from pytensor.tensor import TensorVariable

from bayes_models.builders.prior_shapes import bounds_kind, parts_of
from bayes_models.priors import Prior

#: The tensors for `prior_shapes.numbers_of`.
type Numbers = Mapping[str, TensorVariable]


def distribution(
    prior: Prior, numbers: Numbers, variance: TensorVariable | None = None, **size: object
) -> TensorVariable:
    """The unnamed PyMC variable. ``variance`` is that of a NormalInverseGamma prior."""
    given = {name: numbers[name] for name in prior.names if name in numbers}
    parts = [distribution(part, _of_part(numbers, i)) for i, part in enumerate(parts_of(prior))]
    match prior.family:
        case "NormalGivenVariance":
            return pm.Normal.dist(given["mu"], pt.sqrt(variance / given["kappa"]), **size)
        case "Truncated":
            return pm.Truncated.dist(parts[0], *_bounds(prior, numbers), **size)
        case "Mixture":
            weights = pt.specify_shape(given["w"], len(parts))
            return pm.Mixture.dist(weights / weights.sum(), parts, **size)
        case "Power":
            return pm.CustomDist.dist(
                given["exponent"],
                logp=lambda x, exponent: exponent * pt.log(x),
                support_point=lambda x, *_: pt.ones_like(x),
                **size,
            )
        case "Interpolated":
            # PyMC's own takes only constants, and has no compiled form.
            return pm.CustomDist.dist(
                *given.values(),
                logp=_tabulated,
                support_point=lambda x, size, points, heights: pt.full_like(
                    x, (points * heights).sum() / heights.sum()
                ),
                signature="(n),(n)->()",
                **size,
            )
    return getattr(pm, prior.family).dist(**given, **size)


def sorted_distribution(prior: Prior, numbers: Numbers, length: int) -> TensorVariable:
    """An ordered vector, with a density up to a constant."""

    def draw(values: Sequence[TensorVariable]) -> TensorVariable:
        own = dict(zip(numbers, values, strict=True))
        if prior.family != "InducedDirichlet":
            return pt.sort(distribution(prior, own, size=length))
        below = pt.cumsum(pm.Dirichlet.dist(own["a"] * pt.ones(length + 1)))[:-1]
        return own["mu"] + own["s"] * pm.math.logit(below)

    def log_density(x: TensorVariable, *values: TensorVariable) -> TensorVariable:
        own = dict(zip(numbers, values, strict=True))
        if prior.family != "InducedDirichlet":
            return pm.logp(distribution(prior, own, size=length), x)
        first, rest = log_cutpoint(own, x[:1], None), log_cutpoint(own, x[1:], pt.diff(x))
        return pt.concatenate([first, rest])

    # Each function is given the numbers as symbols of PyMC's own, beside a size.
    return pm.CustomDist.dist(
        *numbers.values(),
        dist=lambda *values: draw(values[:-1]),
        logp=log_density,
        support_point=lambda *_: pt.as_tensor(np.linspace(-1, 1, length)),
        size=length,
    )


def log_cutpoint(numbers: Numbers, x: TensorVariable, gap: TensorVariable | None) -> TensorVariable:
    """One cutpoint's part in the log density of an InducedDirichlet, up to a constant.

    The logistic share between two cutpoints is ``F(upper) (1 - F(lower)) (1 - exp(-gap))``, and its
    density is ``F (1 - F)``. So the Dirichlet's density and its Jacobian fall into these factors.
    """
    z, a = (x - numbers["mu"]) / numbers["s"], numbers["a"]
    own = -a * (pt.softplus(z) + pt.softplus(-z))
    return own if gap is None else own + (a - 1) * pt.log1mexp(-gap / numbers["s"])


def cutpoint_gap(numbers: Numbers, u: TensorVariable) -> tuple[TensorVariable, TensorVariable]:
    """The gap between two cutpoints from a real number, and the log Jacobian, up to a constant.

    A rare category's gap is about exponential. Its log would have a wall on the right, at which
    NUTS diverges, and its root has none. ``a`` falls with the number of categories, as gaps do.
    """
    root = pt.softplus(u)
    return numbers["a"] * 0.05 * root**2, pt.log(root) - pt.softplus(-u)


def within_bounds(
    prior: Prior, numbers: Numbers, variance: TensorVariable | None = None, **size: object
) -> TensorVariable:
    """`distribution`, up to a constant factor, for values that `transform` keeps in bounds."""
    if prior.family == "Truncated":
        return distribution(prior["dist"], _of_part(numbers, 0), **size)
    return distribution(prior, numbers, variance, **size)


def transform(prior: Prior, numbers: Numbers) -> transforms.Transform | None:
    """The change of variables from the real line to the prior's support."""
    if prior.family == "Dirichlet":
        return transforms.simplex
    usual = {"real": None, "unit": transforms.logodds, "positive": transforms.log}
    if bounds_kind(prior) in usual:
        return usual[bounds_kind(prior)]
    return transforms.Interval(bounds_fn=lambda *_: _bounds(prior, numbers))


def _of_part(numbers: Numbers, i: int) -> Numbers:
    start = f"{i}."
    return {name.removeprefix(start): x for name, x in numbers.items() if name.startswith(start)}


def _bounds(prior: Prior, numbers: Numbers) -> tuple[TensorVariable | None, TensorVariable | None]:
    lower, upper = (abs(end) < float("inf") for end in prior.support)
    return numbers["from"] if lower else None, numbers["to"] if upper else None


def _tabulated(
    x: TensorVariable, points: TensorVariable, heights: TensorVariable
) -> TensorVariable:
    area = (pt.diff(points) * (heights[1:] + heights[:-1])).sum() / 2
    i = pt.clip(pt.searchsorted(points, x), 1, points.shape[0] - 1)
    left, right = x - points[i - 1], points[i] - x
    height = (heights[i - 1] * right + heights[i] * left) / (left + right)
    return pt.switch((left >= 0) & (right >= 0), pt.log(height / area), -float("inf"))
