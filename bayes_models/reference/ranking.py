"""Compare independent posteriors by integration."""

from typing import Any

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtr

from bayes_models.inputs.rows import Array

_SCORES = np.linspace(-7, 7, 561)
_LEVELS, _WEIGHTS = ndtr(_SCORES), np.exp(-(_SCORES**2) / 2) / np.exp(-(_SCORES**2) / 2).sum()
_CELLS = 2_000_000


def best_of(marginals: Any, sign: float) -> tuple[Array, Array]:
    """For an array of distributions: the chance that each is the largest of ``sign * x``, and
    the expected shortfall from the largest.

    With M the product of the distribution functions, the chance is the integral of M d log F. On
    each step of a grid, the rise in M is shared out as the rise in log M is.
    """

    def log_below(some: Any, x: Array) -> Array:
        chances = some.cdf(x[:, None]) if sign > 0 else some.sf(-x[:, None])
        return np.log(np.clip(chances, 1e-300, 1))

    means = sign * marginals.mean()
    ends = sign * marginals.ppf(np.array([[1e-10], [1 - 1e-10]]))
    low, high = ends.min(axis=0).max(), ends.max(axis=0)
    contenders = np.flatnonzero(high >= low)
    if len(contenders) > 100:
        # Among many, the largest is surely well above the highest lower bound.
        rivals = marginals[np.argsort(-means)[:2000]]
        floors = np.sort(sign * rivals.ppf(0.5))
        floors = floors[:: max(len(floors) // 100, 1)]
        low = floors[log_below(rivals, floors).sum(axis=1) < -25].max(initial=low)
        contenders = np.flatnonzero(high >= low)
    size = max(_CELLS // 4000, 1)
    parts = [marginals[some] for some in np.array_split(contenders, len(contenders) // size + 1)]

    fineness = 4000 if len(contenders) < 200 else 300
    x = np.linspace(low, high.max(), 17)
    log_top = sum(log_below(part, x).sum(axis=1) for part in parts)
    for _ in range(60):
        angle = np.arcsin(np.sqrt(np.exp(log_top)))
        tail = np.log(np.clip(-np.expm1(log_top), 1e-9, 1)) - np.clip(log_top, -20, 0)
        split = (np.diff(angle) > 2 / fineness) | (np.abs(np.diff(tail)) > 200 / fineness)
        added = np.setdiff1d((x[:-1] + x[1:])[split] / 2, x)
        if not len(added):
            break
        order = np.argsort(np.concatenate([x, added]))
        more = sum(log_below(part, added).sum(axis=1) for part in parts)
        x, log_top = np.concatenate([x, added])[order], np.concatenate([log_top, more])[order]

    rise, log_rise = np.diff(np.exp(log_top)), np.diff(log_top)
    per_log = np.divide(rise, log_rise, out=np.zeros_like(rise), where=log_rise > 0)
    chances = np.zeros(len(means))
    chances[contenders] = np.concatenate(
        [per_log @ np.diff(log_below(p, x), axis=0) for p in parts]
    )
    top = low + rise @ ((x[1:] + x[:-1]) / 2 - low) / rise.sum()
    return chances / chances.sum(), top - means


def contrast_of(a: Any, b: Any, levels: list[float]) -> dict[str, list[float]]:
    """Mean, sd, quantiles and the chance that a is above b, for ``a - b`` and ``a / b``.

    The ratio is left out unless both are positive.
    """
    xa, xb = a.ppf(_LEVELS), b.ppf(_LEVELS)
    centre = slice(len(_LEVELS) // 2 - 40, len(_LEVELS) // 2 + 41, 80)

    def quantiles(scale: Any, back: Any) -> tuple[list[float], float]:
        """Of ``scale(a) - scale(b)``, averaging over the narrower of the two."""
        ua, ub = scale(xa), scale(xb)

        def cdf(t: float) -> float:
            if np.ptp(ub[centre]) < np.ptp(ua[centre]):
                return float(_WEIGHTS @ a.cdf(back(ub + t)))
            return float(_WEIGHTS @ b.sf(back(ua - t)))

        ends, width = (ua[0] - ub[-1], ua[-1] - ub[0]), np.ptp(ua[centre]) + np.ptp(ub[centre])
        found = [
            brentq(lambda t, p=p: cdf(t) - p, *ends, xtol=1e-10 * width, maxiter=500)
            for p in levels
        ]
        return list(back(np.array(found))), 1 - cdf(0.0)

    found, above = quantiles(np.asarray, np.asarray)
    rows = {"difference": [a.mean() - b.mean(), np.sqrt(a.var() + b.var()), *found, above]}
    if min(xa[40], xb[40]) > 0:
        xa, xb = np.maximum(xa, xa[40] * 1e-6), np.maximum(xb, xb[40] * 1e-6)
        inverse = [_moment(1 / xb, power) for power in (1, 2)]
        mean = a.mean() * inverse[0]
        square = (a.var() + a.mean() ** 2) * inverse[1]
        sd = np.sqrt(max(square - mean**2, 0)) if np.isfinite(square) else np.inf
        rows["ratio"] = [mean, sd, *quantiles(np.log, np.exp)[0], above]
    return rows


def _moment(x: Array, power: int) -> float:
    """Infinite if the far tail still adds to it."""
    terms = _WEIGHTS * x**power
    return float(terms.sum()) if terms[:45].sum() < 1e-2 * terms.sum() else np.inf
