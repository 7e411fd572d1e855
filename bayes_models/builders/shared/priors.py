"""Priors as PyMC distributions whose arguments are inputs of the graph."""

from collections.abc import Mapping
from typing import Any

import pymc as pm
import pytensor.tensor as pt
from pymc.distributions import transforms

from bayes_models.builders.shared.plan import bounds_kind, parts_of
from bayes_models.priors import Prior


def distribution(prior: Prior, key: str, data: Mapping[str, Any], **size: Any) -> Any:
    """The unnamed PyMC variable for the prior whose numbers are in ``data`` under ``key``."""
    given = {name: data[f"{key}.{name}"] for name in prior.names if f"{key}.{name}" in data}
    parts = [distribution(part, f"{key}.{i}", data) for i, part in enumerate(parts_of(prior))]
    match prior.family:
        case "Truncated":
            return pm.Truncated.dist(parts[0], *_bounds(prior, key, data), **size)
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


def transform(prior: Prior, key: str, data: Mapping[str, Any]) -> Any:
    """The change of variables from the real line to the prior's support."""
    if prior.family == "Dirichlet":
        return StickBreaking()
    usual = {"real": None, "unit": transforms.logodds, "positive": transforms.log}
    if bounds_kind(prior) in usual:
        return usual[bounds_kind(prior)]
    return transforms.Interval(bounds_fn=lambda *_: _bounds(prior, key, data))


def _bounds(prior: Prior, key: str, data: Mapping[str, Any]) -> tuple[Any, Any]:
    lower, upper = (abs(end) < float("inf") for end in prior.support)
    return data[f"{key}.from"] if lower else None, data[f"{key}.to"] if upper else None


def _tabulated(x: Any, points: Any, heights: Any) -> Any:
    area = (pt.diff(points) * (heights[1:] + heights[:-1])).sum() / 2
    i = pt.clip(pt.searchsorted(points, x), 1, points.shape[0] - 1)
    left, right = x - points[i - 1], points[i] - x
    height = (heights[i - 1] * right + heights[i] * left) / (left + right)
    return pt.switch((left >= 0) & (right >= 0), pt.log(height / area), -float("inf"))


class StickBreaking(transforms.Transform):
    """Each share as a logit of what is left. Under a Dirichlet these are independent."""

    name = "sticks"
    ndim_supp = 1

    def backward(self, value: Any, *inputs: Any) -> Any:
        return pt.exp(self._log_shares(value))

    def forward(self, value: Any, *inputs: Any) -> Any:
        rest = pt.cumsum(value[..., ::-1], axis=-1)[..., ::-1]
        return pt.log(value[..., :-1]) - pt.log(rest[..., 1:])

    def log_jac_det(self, value: Any, *inputs: Any) -> Any:
        return self._log_shares(value).sum(axis=-1)

    @staticmethod
    def _log_shares(value: Any) -> Any:
        zero = pt.zeros_like(value[..., :1])
        left = pt.concatenate([zero, -pt.cumsum(pt.softplus(value), axis=-1)], axis=-1)
        return left + pt.concatenate([-pt.softplus(-value), zero], axis=-1)
